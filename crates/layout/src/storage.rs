//! The storage types: dense, row-sparse and CSR.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, error};

/// A storage type. Its text is MXNet's name for it.
///
/// ```
/// # use ndweave_layout::Storage;
/// assert_eq!("row_sparse".parse(), Ok(Storage::RowSparse));
/// assert_eq!(Storage::Dense.name(), "default");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Storage {
    /// Every element.
    #[default]
    Dense,
    /// Some whole rows, with their numbers.
    RowSparse,
    /// Some elements of a matrix, row by row, with their columns.
    Csr,
}

impl Storage {
    /// In the order of MXNet's numbers for them, which are their discriminants.
    const ALL: [Self; 3] = [Self::Dense, Self::RowSparse, Self::Csr];

    /// The storage type that MXNet has this number for.
    #[doc(hidden)]
    pub fn from_code(code: usize) -> Option<Self> {
        Self::ALL.get(code).copied()
    }

    /// `default`, `row_sparse` or `csr`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Dense => "default",
            Self::RowSparse => "row_sparse",
            Self::Csr => "csr",
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Storage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|storage| storage.name() == name).ok_or_else(|| {
            error!(
                Value,
                "{name:?} is not a storage type; use 'default', 'csr' or 'row_sparse'"
            )
        })
    }
}
