//! Which elements a sparse array stores.
//!
//! Each stored entry, an element of a csr matrix or a row of a row-sparse array, has a *key*: its
//! row-major position among all such entries. Keys rise, so both storage types share their code.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::{IndexMode, Sparse};
use ndweave_layout::{DType, Result, Shape, Storage};

use super::indices::{self, Distinct, numbers, pick, search};
use super::{Stored, on_parts};
use crate::Array;
use crate::elementwise::Arg;
use crate::ops::gather::Selection;

/// No one writes its arrays, so what has been checked stays valid.
pub(super) struct Pattern {
    pub shape: Shape,
    /// For a csr matrix, where each row starts, and then the number of entries.
    pub starts: Option<Array>,
    /// The column of each element, or the number of each row.
    pub indices: Array,
    is_checked: AtomicBool,
    columns: OnceLock<Distinct>,
}

impl Pattern {
    /// From parts that are valid by construction.
    pub fn new(shape: &[usize], starts: Option<Array>, indices: Array) -> Self {
        Self {
            shape: shape.into(),
            starts,
            indices,
            is_checked: true.into(),
            columns: OnceLock::new(),
        }
    }

    /// The same, but to be checked before it is used.
    pub fn doubted(self) -> Self {
        self.is_checked.store(false, Ordering::Relaxed);
        self
    }

    pub fn from_keys(shape: &[usize], storage: Storage, keys: Array) -> Result<Self> {
        if storage == Storage::RowSparse {
            return Ok(Self::new(shape, None, keys));
        }
        let starts = search(&keys, &numbers(shape[0] + 1)?.mul(shape[1])?)?;
        Ok(Self::new(shape, Some(starts), keys.rem(shape[1])?))
    }

    /// Other indices, which are valid in `shape`, for the same entries.
    pub fn renumbered(&self, shape: &[usize], indices: Array) -> Self {
        Self::new(shape, self.starts.clone(), indices)
    }

    pub fn storage(&self) -> Storage {
        match self.starts {
            Some(_) => Storage::Csr,
            None => Storage::RowSparse,
        }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.indices.size()
    }

    /// The axes that tell entries apart, and those within an entry.
    fn split_shape(&self) -> (&[usize], &[usize]) {
        self.shape.split_at(1 + usize::from(self.starts.is_some()))
    }

    /// How many entries there could be.
    pub fn key_extent(&self) -> usize {
        self.split_shape().0.iter().product()
    }

    pub fn values_shape(&self) -> Shape {
        [&[self.len()], self.split_shape().1].concat().into()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_checked.load(Ordering::Relaxed) {
            return Ok(());
        }
        let extent = self.shape[usize::from(self.starts.is_some())];
        let inputs: Vec<_> = [&self.indices].into_iter().chain(&self.starts).collect();
        let verdict = self.indices.new_result(&[1], DType::U8)?;
        on_parts(&verdict, || {
            indices::run(Sparse::Check { extent }, &inputs, &[&verdict])
        })?;
        verdict.wait_to_read()?;
        self.is_checked.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// The row of each entry.
    pub fn rows(&self) -> Result<Array> {
        match &self.starts {
            Some(starts) => search(&starts.slice(1..)?, &numbers(self.len())?.add(1)?),
            None => Ok(self.indices.clone()),
        }
    }

    pub fn keys(&self) -> Result<Array> {
        match self.starts {
            Some(_) => self.rows()?.mul(self.shape[1])?.add(&self.indices),
            None => self.rows(),
        }
    }

    /// The columns that a csr matrix uses. They are found once.
    pub fn columns(&self) -> Result<&Distinct> {
        if let Some(columns) = self.columns.get() {
            return Ok(columns);
        }
        let columns = Distinct::of(&self.indices, self.shape[1])?;
        Ok(self.columns.get_or_init(|| columns))
    }

    /// The entries' places in any dense array of this shape.
    pub fn places(&self) -> Result<Places> {
        let columns = self.starts.as_ref().map(|_| self.indices.clone());
        Ok(Places([self.rows()?].into_iter().chain(columns).collect()))
    }
}

/// Coordinates along the leading axes.
pub(super) struct Places(pub Vec<Array>);

impl Places {
    pub fn read(&self, dense: &Array) -> Result<Array> {
        Selection::leading(dense, self.0.clone())?.gather("sparse", IndexMode::Clip)
    }

    pub fn write(&self, dense: &Array, values: &Array) -> Result<()> {
        Selection::leading(dense, self.0.clone())?.scatter(
            "sparse",
            Arg::Array(values),
            IndexMode::Clip,
        )
    }
}

impl Stored {
    /// Only the entries at these positions, which rise.
    pub(super) fn only(&self, positions: &Array) -> Result<Self> {
        if positions.size() == self.pattern.len() {
            return Ok(self.clone());
        }
        let starts = self
            .pattern
            .starts
            .as_ref()
            .map(|starts| search(positions, starts));
        let indices = pick(&self.pattern.indices, positions)?;
        let pattern = Pattern::new(&self.pattern.shape, starts.transpose()?, indices);
        Ok(Self::new(pattern, pick(&self.values, positions)?))
    }

    /// The same arrays on one pattern, with zeros for the entries that each lacked.
    pub(super) fn united(all: &[Self]) -> Result<Vec<Self>> {
        let first = &all[0].pattern;
        if all
            .iter()
            .all(|it| std::sync::Arc::ptr_eq(&it.pattern, first))
        {
            return Ok(all.to_vec());
        }
        let keys = all
            .iter()
            .map(|it| it.pattern.keys())
            .collect::<Result<Vec<_>>>()?;
        let Distinct { keys, ranks } =
            Distinct::of(&Array::concatenate(&keys, 0)?, first.key_extent())?;
        let pattern = std::sync::Arc::new(Pattern::from_keys(&first.shape, first.storage(), keys)?);
        let mut end = 0;
        let widen = |stored: &Self| {
            let start = end;
            end += stored.pattern.len();
            let values = Array::empty(&pattern.values_shape(), stored.values.dtype())?;
            Places(vec![ranks.slice(start..end)?]).write(&values, &stored.values)?;
            Ok(Self {
                pattern: pattern.clone(),
                values,
            })
        };
        all.iter().map(widen).collect()
    }
}
