//! Saving and loading arrays.
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod disk;
pub mod params;

use std::path::Path;

use ndweave_array::Array;
use ndweave_layout::Result;

/// What a file holds: a list of arrays, or arrays with names.
///
/// ```
/// # use ndweave_array::*; use ndweave_io::*;
/// let weight = Array::ones(&[2], DType::F32)?;
/// let saved = Saved::from([("weight", weight)]);
/// assert!(saved.get("weight").is_some() && saved.get("bias").is_none());
/// assert_eq!(saved.into_arrays().len(), 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Saved {
    /// Arrays in order.
    List(Vec<Array>),
    /// Arrays in order, each with a name.
    Named(Vec<(String, Array)>),
}

impl Saved {
    /// The array of that name.
    pub fn get(&self, name: &str) -> Option<&Array> {
        let Self::Named(entries) = self else {
            return None;
        };
        entries
            .iter()
            .rfind(|(key, _)| key == name)
            .map(|(_, array)| array)
    }

    /// The arrays, without any names.
    pub fn into_arrays(self) -> Vec<Array> {
        match self {
            Self::List(arrays) => arrays,
            Self::Named(entries) => entries.into_iter().map(|(_, array)| array).collect(),
        }
    }
}

impl From<Vec<Array>> for Saved {
    fn from(arrays: Vec<Array>) -> Self {
        Self::List(arrays)
    }
}

impl From<Vec<(String, Array)>> for Saved {
    fn from(entries: Vec<(String, Array)>) -> Self {
        Self::Named(entries)
    }
}

impl<const N: usize> From<[Array; N]> for Saved {
    fn from(arrays: [Array; N]) -> Self {
        Self::List(arrays.into())
    }
}

impl<const N: usize> From<[(&str, Array); N]> for Saved {
    fn from(entries: [(&str, Array); N]) -> Self {
        Self::Named(entries.map(|(name, array)| (name.to_owned(), array)).into())
    }
}

/// Waits for the arrays and saves them in MXNet's format. If that fails, an existing file is intact.
///
/// ```
/// # use ndweave_array::*; use ndweave_io::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.params");
/// save(&path, [("weight", Array::ones(&[2, 3], DType::F32)?)])?;
/// assert_eq!(load(&path)?.get("weight").unwrap().shape(), [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub fn save(path: impl AsRef<Path>, arrays: impl Into<Saved>) -> Result<()> {
    save_as(path.as_ref(), &arrays.into(), false)
}

/// [`save`], with the choice that [`params::write`] offers.
pub fn save_as(path: &Path, arrays: &Saved, np_shape: bool) -> Result<()> {
    disk::replace(path, |file| params::write(file, arrays, np_shape))
}

/// Loads a file of dense arrays that any version of MXNet, or [`save`], has written.
/// Arrays that were on a GPU arrive on the CPU.
pub fn load(path: impl AsRef<Path>) -> Result<Saved> {
    disk::read(
        path.as_ref(),
        &params::CONTAINER_MAGIC.to_le_bytes(),
        params::read,
    )
}
