//! [`Saved`], the arrays that a save takes and a load returns: a list, or arrays with names.

use ndweave_array::Array;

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
