//! N-dimensional device arrays: layout, expressions and fusion.
