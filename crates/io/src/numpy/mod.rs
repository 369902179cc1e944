//! NumPy's formats: `.npy` holds one array, and `.npz` is a zip archive of them.

mod header;
pub(crate) mod npy;
pub(crate) mod npz;
