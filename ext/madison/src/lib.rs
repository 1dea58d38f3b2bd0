//! Exact all-pairs similarity of sparse vectors.
