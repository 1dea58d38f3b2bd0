//! Arrays in files: NumPy's `.npy` and `.npz`, safetensors, and PNG pictures.
//!
//! Each reader checks what a header says against what the file can hold, before anything of that size is allocated.

pub mod npy;
pub mod npz;
pub mod picture;
pub mod safetensors;
