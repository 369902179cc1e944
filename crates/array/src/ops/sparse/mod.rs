//! Sparse storage.
//!
//! A sparse [`Array`] has no memory of its own. It holds its parts, which are dense arrays,
//! so work on the values is lazy and fuses as usual. A call waits only where the number of stored
//! values depends on data, and then only for what decides that number.

mod convert;
mod create;
mod elementwise;
mod indices;
mod pattern;
mod product;
mod rows;
mod select;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use convert::{DENSE_FALLBACK, fall_back};
use ndweave_layout::{DType, Result, Storage, ensure, error};
use pattern::Pattern;
pub use product::{Factor, product};
pub use rows::{Rows, sum_of_squares};
pub use select::slice;
pub(crate) use select::{concatenate, take};

pub use crate::array::quietly;
use crate::array::{self, SparseOps, sparse_operator as operator};
use crate::runtime::op_scope;
use crate::{Array, tape, with_device};

static OPS: SparseOps = SparseOps {
    compute: |call, shape| call.evaluate_sparse(shape),
    compute_into: |call, target| call.store_sparse(target),
    reduce: |call, op, axes| call.fold_sparse(op, axes),
    wait_to_read: |array| array.sparse_contents()?.wait_to_read(),
    to_storage: Array::to_storage,
    zeros_like: Array::zeros_like_in,
    to_device: Array::sparse_to_device,
    slice,
    transpose: select::transpose,
};

/// The parts of a sparse array. Copies share them, so the values are changed in place only while
/// nothing else refers to them.
#[derive(Clone)]
struct Stored {
    pattern: Arc<Pattern>,
    /// Contiguous, with a value or a row for each index.
    values: Array,
}

/// What a sparse array and its aliases share.
struct SharedParts {
    stored: Mutex<Stored>,
    /// How often that has been replaced. It changes only under the lock.
    version: AtomicU64,
}

impl SharedParts {
    fn lock(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Replaces the parts, unless they are no longer those of the version `expected`.
    fn replace(&self, mut stored: Stored, expected: Option<u64>) -> bool {
        // As a parameter, `stored` is dropped after the lock is released.
        let mut present = self.lock();
        let is_current = expected.is_none_or(|it| it == self.version.load(Ordering::Acquire));
        if is_current {
            std::mem::swap(&mut *present, &mut stored);
            self.version.fetch_add(1, Ordering::Release);
        }
        is_current
    }

    /// Replaces the parts by ones that are computed from them. That may wait, so it holds no lock,
    /// and starts again if another thread has changed the array meanwhile.
    fn update(&self, compute: impl Fn() -> Result<Stored>) -> Result<()> {
        loop {
            let version = self.version.load(Ordering::Acquire);
            if self.replace(compute()?, Some(version)) {
                return Ok(());
            }
        }
    }

    fn wait_to_read(&self) -> Result<()> {
        let Stored { pattern, values } = self.lock().clone();
        let mut parts = [&values, &pattern.indices]
            .into_iter()
            .chain(&pattern.starts);
        parts.try_for_each(Array::wait_to_read)
    }
}

impl Stored {
    fn new(pattern: Pattern, values: Array) -> Self {
        Self {
            pattern: Arc::new(pattern),
            values,
        }
    }

    fn with_values(&self, values: Array) -> Self {
        Self {
            pattern: self.pattern.clone(),
            values,
        }
    }

    fn into_array(self) -> Result<Array> {
        let (shape, storage) = (self.pattern.shape.clone(), self.pattern.storage());
        let (dtype, device) = (self.values.dtype(), self.values.device());
        let contents = SharedParts {
            stored: Mutex::new(self),
            version: AtomicU64::new(0),
        };
        let contents = array::Contents::Sparse(Box::new(contents), &OPS);
        Array::new_sparse(shape, dtype, device, storage, contents)
    }
}

/// Runs work on the parts of arrays: off the tape, and with new arrays on the device of `model`.
fn on_parts<R>(model: &Array, body: impl FnOnce() -> R) -> R {
    with_device(model.device(), || {
        tape::unrecorded(|| op_scope::within(body))
    })
}

/// Sparse arrays.
///
/// Elementwise operators, sums, norms, [`matmul`](Array::matmul), [`take`](Array::take), slices,
/// [`transpose`](Array::transpose), [`concatenate`](Array::concatenate), copies and assignments
/// take sparse operands, and the result is sparse where zeros stay zeros. A slice or a transpose is
/// a copy. Any other method refuses a sparse array, and `mxnet::invoke` converts it with a warning.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::from_slice(&[0f32, 2., 0., 0., 3., 4.], &[3, 2])?.to_storage(Storage::Csr)?;
/// let squares = &a * &a;
/// assert_eq!(squares.storage(), Storage::Csr);
/// assert_eq!(squares.stored_values()?.to_vec::<f32>()?, [4., 9., 16.]);
/// assert_eq!(squares.indices()?.to_vec::<i64>()?, [1, 0, 1]);
/// assert_eq!(squares.indptr()?.to_vec::<i64>()?, [0, 1, 1, 3]);
/// assert_eq!(a.count_stored(Some(0))?.to_vec::<i64>()?, [1, 2]);
/// assert_eq!(a.matmul(&Array::ones(&[2], DType::F32)?)?.to_vec::<f32>()?, [2., 0., 7.]);
/// # Ok::<(), Error>(())
/// ```
impl Array {
    fn sparse_contents(&self) -> Result<&SharedParts> {
        let parts = match self.contents() {
            Some(array::Contents::Sparse(parts, _)) => parts.downcast_ref(),
            _ => None,
        };
        let dense = || {
            error!(
                Value,
                "the array is dense; convert it to a sparse storage type first"
            )
        };
        parts.ok_or_else(dense)
    }

    /// The parts as they are, valid or not.
    fn unchecked(&self) -> Result<Stored> {
        Ok(self.sparse_contents()?.lock().clone())
    }

    /// The parts, once their structure is known to be valid.
    fn stored(&self) -> Result<Stored> {
        let stored = self.unchecked()?;
        stored.pattern.check()?;
        Ok(stored)
    }

    fn part(&self, name: &'static str, pick: fn(&Stored) -> Option<&Self>) -> Result<Self> {
        operator(name, &[self], || {
            let stored = self.unchecked()?;
            let part = pick(&stored).ok_or_else(|| error!(Value, "only a csr matrix has one"))?;
            tape::unrecorded(|| part.copy())
        })
    }

    /// A copy of the values of a csr matrix, or of the rows that a row-sparse array holds.
    pub fn stored_values(&self) -> Result<Self> {
        self.part("stored_values", |stored| Some(&stored.values))
    }

    /// A copy of the column of each stored value, or of the number of each stored row, as `int64`.
    pub fn indices(&self) -> Result<Self> {
        self.part("indices", |stored| Some(&stored.pattern.indices))
    }

    /// A copy of where each row of a csr matrix starts among its values, and then their number.
    pub fn indptr(&self) -> Result<Self> {
        self.part("indptr", |stored| stored.pattern.starts.as_ref())
    }

    /// Waits for the structure, and names its first fault. The first use of an array does the same.
    /// See [`Array::csr`].
    pub fn check_format(&self) -> Result<()> {
        operator("check_format", &[self], || self.stored().map(drop))
    }

    /// How many values a csr matrix stores, zeros included: in all, or along an axis.
    pub fn count_stored(&self, axis: Option<isize>) -> Result<Self> {
        operator("count_stored", &[self], || {
            let storage = self.storage();
            ensure!(
                storage == Storage::Csr,
                Value,
                "the array must be csr, not {storage}"
            );
            on_parts(self, || {
                let stored = self.stored()?;
                let ones = stored.with_values(Self::ones(stored.values.shape(), DType::I64)?);
                let axes = axis.map_or_else(|| (..).into(), crate::Axes::from);
                ones.into_array()?.sum(axes)
            })
        })
    }
}

/// The values, any `indptr`, and the indices themselves, to be read and never written.
pub fn parts(array: &Array) -> Result<Vec<Array>> {
    let Stored { pattern, values } = array.unchecked()?;
    let indices = pattern.starts.iter().chain([&pattern.indices]).cloned();
    Ok([values].into_iter().chain(indices).collect())
}

/// The row of each stored entry.
pub fn row_numbers(array: &Array) -> Result<Array> {
    on_parts(array, || array.stored()?.pattern.rows()?.copy())
}

/// The values of two arrays of one shape and sparse storage type, wherever either stores one.
pub fn paired_values(a: &Array, b: &Array) -> Result<[Array; 2]> {
    let alike = (a.storage(), a.shape()) == (b.storage(), b.shape());
    ensure!(alike, Value, "{a:?} and {b:?} are not stored alike");
    let united = on_parts(a, || Stored::united(&[a.stored()?, b.stored()?]))?;
    Ok([0, 1].map(|at| united[at].values.clone()))
}
