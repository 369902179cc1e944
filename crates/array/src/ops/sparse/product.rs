//! Matrix products in every mix of storage types. None makes a sparse operand dense.

use ndweave_kernel::{CsrStructure, Sparse};
use ndweave_layout::{DType, Result, Shape, Slice, Storage, Tuple, ensure, rules};

use super::indices::{self, locate, numbers, pick};
use super::pattern::Pattern;
use super::{Stored, fall_back, on_parts, operator};
use crate::runtime::check_together;
use crate::{Array, IndexMode, tape};

/// A product of two sparse matrices lists this many terms at a time, unless one row has more.
const MOST_TERMS: i64 = 1 << 21;

/// A matrix or its transpose.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    array: &'a Array,
    is_transposed: bool,
}

impl<'a> Factor<'a> {
    /// The array, with its axes reversed if `is_transposed`.
    pub fn new(array: &'a Array, is_transposed: bool) -> Self {
        Self {
            array,
            is_transposed,
        }
    }

    fn transposed(self) -> Self {
        Self::new(self.array, !self.is_transposed)
    }

    fn shape(self) -> Shape {
        let mut shape = Shape::from_slice(self.array.shape());
        if self.is_transposed {
            shape.reverse();
        }
        shape
    }

    fn dense(self) -> Array {
        match self.is_transposed {
            true => self.array.transpose(),
            false => self.array.clone(),
        }
    }

    fn csr(self) -> Result<Stored> {
        match (self.array.storage(), self.is_transposed) {
            (_, true) => self.array.stored()?.transposed(),
            (Storage::Csr, _) => self.array.stored(),
            _ => self.array.stored()?.rows_as_csr(),
        }
    }
}

/// The product of matrices or vectors, in `storage` or else in the type that costs least.
pub fn product(a: Factor<'_>, b: Factor<'_>, storage: Option<Storage>) -> Result<Array> {
    operator("dot", &[a.array, b.array], || {
        check_together(a.array.device(), b.array.device())?;
        let shapes = [a.shape(), b.shape()];
        ensure!(
            shapes.iter().all(|shape| matches!(shape.len(), 1 | 2)),
            Shape,
            "a sparse product takes vectors and matrices, not the shapes {} and {}",
            Tuple(&shapes[0]),
            Tuple(&shapes[1])
        );
        let shape = rules::matmul(&shapes[0], &shapes[1])?;
        // A vector is a column, so on the left it is transposed.
        let flags = [
            a.is_transposed || a.array.ndim() == 1,
            b.is_transposed && b.array.ndim() == 2,
        ];
        let forward = || {
            let [left, right] = [as_column(a.array)?, as_column(b.array)?];
            let (left, right) = (Factor::new(&left, flags[0]), Factor::new(&right, flags[1]));
            let result = reshaped(
                multiply(left, right, storage.unwrap_or(Storage::Csr))?,
                &shape,
            )?;
            let storage = storage.unwrap_or(result.storage());
            result.into_storage(storage)
        };
        let matrix = [a, b].map(|it| (it.array.ndim() == 2).then(|| it.shape()));
        let matrix = [
            matrix[0].as_ref().map_or(1, |it| it[0]),
            matrix[1].as_ref().map_or(1, |it| it[1]),
        ];
        tape::record_op(
            || SparseProduct {
                transposes: [a.is_transposed, b.is_transposed],
                storage,
            },
            "dot",
            &[a.array, b.array],
            || on_parts(a.array, forward),
            |entry, _| {
                for (input, (own, other)) in [(a.array, b.array), (b.array, a.array)]
                    .into_iter()
                    .enumerate()
                {
                    let own = Shape::from_slice(own.shape());
                    entry.gradient(input, [other], move |output_grad, [other]| {
                        gradient(input, flags, &output_grad.reshape(&matrix)?, other, &own)
                    });
                }
            },
        )
    })
}

/// The gradient of input 0 or 1, which has `shape`.
fn gradient(
    input: usize,
    flags: [bool; 2],
    output_grad: &Array,
    other: &Array,
    shape: &[usize],
) -> Result<Array> {
    // A recorded pass keeps to what can be differentiated again.
    let storage = tape::is_recording().then_some(Storage::Dense);
    let other = &match (other.ndim(), storage) {
        (1, Some(dense)) => as_column(&other.clone().into_storage(dense)?)?,
        _ => as_column(other)?,
    };
    let (output_grad, other) = (
        Factor::new(output_grad, false),
        Factor::new(other, !flags[1 - input]),
    );
    let (left, right) = if input == 0 {
        (output_grad, other)
    } else {
        (other, output_grad)
    };
    let (left, right) = match flags[input] {
        true => (right.transposed(), left.transposed()),
        false => (left, right),
    };
    reshaped(product(left, right, storage)?, shape)
}

fn as_column(array: &Array) -> Result<Array> {
    match array.shape() {
        &[length] => reshaped(array.clone(), &[length, 1]),
        _ => Ok(array.clone()),
    }
}

/// Adds or drops an axis of length 1. A row-sparse array stays so if its rows do.
fn reshaped(array: Array, shape: &[usize]) -> Result<Array> {
    if array.shape() == shape {
        return Ok(array);
    } else if array.storage() != Storage::RowSparse || shape.first() != array.shape().first() {
        return array.into_storage(Storage::Dense)?.reshape(shape);
    }
    let Stored { pattern, values } = array.stored()?;
    let pattern = pattern.renumbered(shape, pattern.indices.clone());
    let values = values.reshape(&pattern.values_shape())?;
    Stored::new(pattern, values).into_array()
}

/// The product of two matrices whose shapes agree. It is dense if that is `wanted`, and otherwise
/// sparse where the operands make it so.
pub(super) fn multiply(a: Factor<'_>, b: Factor<'_>, wanted: Storage) -> Result<Array> {
    use Storage::{Csr, Dense, RowSparse};
    let shape = [a.shape()[0], b.shape()[1]];
    let by_rows = |indices: &Array, rows: Array| {
        let rows = indices::contiguous(&rows)?;
        Stored::new(Pattern::new(&shape, None, indices.clone()), rows).into_array()
    };
    let result = match (
        a.array.storage(),
        a.is_transposed,
        b.array.storage(),
        b.is_transposed,
    ) {
        (Dense, _, Dense, _) => a.dense().matmul(&b.dense())?,
        (Csr, false, Dense, _) => times_dense(&a.array.stored()?, None, &b.dense())?,
        (Csr, true, Dense, _) => {
            let stored = a.array.stored()?;
            if wanted == Dense {
                return times_dense(
                    &stored,
                    Some((&stored.pattern.indices, shape[0])),
                    &b.dense(),
                );
            }
            let used = stored.pattern.columns()?;
            by_rows(
                &used.keys,
                times_dense(&stored, Some((&used.ranks, used.keys.size())), &b.dense())?,
            )?
        }
        (RowSparse, false, _, _) => {
            let Stored { pattern, values } = a.array.stored()?;
            let rows = multiply(Factor::new(&values, false), b, Dense)?;
            by_rows(&pattern.indices, rows)?
        }
        (RowSparse, true, Dense, _) => {
            let Stored { pattern, values } = a.array.stored()?;
            values
                .transpose()
                .matmul(&pick(&b.dense(), &pattern.indices)?)?
        }
        (RowSparse, true, _, false) => {
            let Stored { pattern, values } = a.array.stored()?;
            let rows = b.array.take(&pattern.indices, 0, IndexMode::Clip)?;
            multiply(
                Factor::new(&values, true),
                Factor::new(&rows, false),
                wanted,
            )?
        }
        (Dense, _, RowSparse, false) => {
            let Stored { pattern, values } = b.array.stored()?;
            a.dense()
                .take(&pattern.indices, 1, IndexMode::Clip)?
                .matmul(&values)?
        }
        (Dense, ..) => match multiply(b.transposed(), a.transposed(), wanted)? {
            transposed if transposed.is_sparse() => {
                transposed.stored()?.transposed()?.into_array()?
            }
            transposed => indices::contiguous(&transposed.transpose())?,
        },
        (Csr, _, RowSparse, false) => {
            let Stored { pattern, values } = b.array.stored()?;
            let matrix = facing(a, &pattern.indices)?.into_array()?;
            multiply(
                Factor::new(&matrix, a.is_transposed),
                Factor::new(&values, false),
                wanted,
            )?
        }
        _ => times_csr(&a.csr()?, &b.csr()?)?.into_array()?,
    };
    match wanted {
        Dense => result.into_storage(Dense),
        _ => Ok(result),
    }
}

/// The part of a csr factor that meets these rows of the other.
fn facing(factor: Factor<'_>, rows: &Array) -> Result<Stored> {
    let stored = factor.array.stored()?;
    if rows.size() == factor.shape()[1] {
        return Ok(stored);
    } else if factor.is_transposed {
        return stored.csr_rows(rows);
    }
    let (slots, is_there) = locate(rows, &stored.pattern.indices)?;
    let kept = is_there.flat_nonzero()?;
    let Stored { pattern, values } = stored.only(&kept)?;
    let pattern = pattern.renumbered(&[pattern.shape[0], rows.size()], pick(&slots, &kept)?);
    Ok(Stored::new(pattern, values))
}

/// A csr matrix times a dense one. To transpose it, give each value's row in the result, and the
/// number of rows.
fn times_dense(csr: &Stored, transposed: Option<(&Array, usize)>, dense: &Array) -> Result<Array> {
    let Stored { pattern, values } = csr;
    let dtype = values.dtype().promote(dense.dtype());
    let wide = if dtype.is_float() {
        dtype.wide()
    } else {
        DType::I64
    };
    let (columns, rows) = transposed.unwrap_or((&pattern.indices, pattern.shape[0]));
    let result = dense.new_result(&[rows, dense.shape()[1]], wide)?;
    let (values, dense) = (values.in_dtype(wide)?, dense.in_dtype(wide)?);
    let inputs: Vec<_> = pattern
        .starts
        .iter()
        .chain([columns, &values, &dense])
        .collect();
    let transposed = transposed.is_some();
    let width = if transposed { rows } else { pattern.shape[1] };
    #[allow(unsafe_code)]
    // SAFETY: a stored array's pattern is valid by construction or was checked by `Array::stored`,
    // and nothing writes its arrays. To transpose, the callers pass the pattern's own columns, or
    // their ranks among the distinct ones, which ascend as they do and are less than `rows`.
    let structure = unsafe { CsrStructure::assume_valid([pattern.shape[0], width]) };
    let product = Sparse::Product {
        transposed,
        structure,
    };
    indices::run(product, &inputs, &[&result])?;
    result.into_dtype(dtype)
}

/// `count` slices, each the sum of those of `values` that `slots` sends there.
pub(super) fn sum_into(count: usize, slots: &Array, values: &Array) -> Result<Array> {
    let (length, each) = (values.shape()[0], &values.shape()[1..]);
    let pattern = Pattern::new(&[length, count], Some(numbers(length + 1)?), slots.clone());
    let ones = Stored::new(pattern, Array::ones(&[length], values.dtype())?);
    let sums = times_dense(
        &ones,
        Some((slots, count)),
        &values.reshape(&[length, rules::size(each)])?,
    )?;
    sums.reshape(&[&[count], each].concat())
}

/// Lists every term of the product, and adds up those that land in one place.
fn times_csr(a: &Stored, b: &Stored) -> Result<Stored> {
    let shape = [a.pattern.shape[0], b.pattern.shape[1]];
    ndweave_layout::checked_size(&shape)?;
    let count = pick(&b.row_lengths()?, &a.pattern.indices)?
        .sum(..)?
        .item::<i64>()?;
    if count > MOST_TERMS && shape[0] > 1 {
        let half = |range: Slice| times_csr(&a.csr_slice(range)?, b);
        let halves = [
            half((..shape[0] / 2).into())?,
            half((shape[0] / 2..).into())?,
        ];
        return Stored::stacked(&halves, &shape);
    }
    let Stored { pattern, values } = b.csr_rows(&a.pattern.indices)?;
    let sources = pattern.rows()?;
    let keys = pick(&a.pattern.rows()?, &sources)?
        .mul(shape[1])?
        .add(&pattern.indices)?;
    let dtype = a.values.dtype().promote(values.dtype());
    let terms = pick(&a.values, &sources)?.mul(values.in_dtype(dtype.wide())?)?;
    let sums = Stored::summed(&shape, Storage::Csr, &keys, &terms)?;
    Ok(sums.with_values(sums.values.in_dtype(dtype)?))
}

impl Array {
    /// [`Array::matmul`] with a sparse operand.
    pub(crate) fn sparse_matmul(&self, other: &Self) -> Result<Self> {
        if self.ndim().max(other.ndim()) > 2 {
            return fall_back("matmul", self)?.matmul(&fall_back("matmul", other)?);
        }
        product(Factor::new(self, false), Factor::new(other, false), None)
            .map_err(|error| error.named("matmul"))
    }

    /// The transpose of this matrix times another matrix or a vector, without making the transpose.
    /// A csr matrix and a dense one give a row-sparse result.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[0f32, 2., 0., 0., 3., 0.], &[2, 3])?.to_storage(Storage::Csr)?;
    /// let sums = a.transposed_matmul(&Array::ones(&[2], DType::F32)?)?;
    /// assert_eq!((sums.storage(), sums.to_vec::<f32>()?), (Storage::RowSparse, vec![0., 5., 0.]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn transposed_matmul(&self, other: &Self) -> Result<Self> {
        product(Factor::new(self, true), Factor::new(other, false), None)
            .map_err(|error| error.named("matmul"))
    }
}

tape::operations! {
    /// See [`product`].
    SparseProduct = "sparse_product" { transposes: [bool; 2], storage: Option<Storage> }
        => |[a, b]| product(Factor::new(a, transposes[0]), Factor::new(b, transposes[1]), storage);
}
