//! MXNet's rules for the storage types of results. The core keeps more of them sparse.

use ndweave_array::elementwise::Arg;
use ndweave_array::sparse::{self, fall_back, quietly};
use ndweave_array::{Array, Index, IndexMode, Operand, Storage};
use ndweave_layout::{DType, Result, Slice, resolve_index};

use crate::arithmetic::{self as ops, Arithmetic};
use crate::legacy;

impl Arithmetic {
    fn is_among(&self, list: &[&Self]) -> bool {
        list.iter().any(|&it| std::ptr::eq(self, it))
    }

    /// Whether MXNet keeps the result sparse, provided that the operation maps zeros to zeros.
    fn may_be_sparse(&self, left: Arg<'_>, right: Arg<'_>, is_same_shape_form: bool) -> bool {
        use ops::*;
        match (left.array().zip(right.array()), is_same_shape_form) {
            (None, _) => self.is_among(&[
                &PLUS,
                &MINUS,
                &TIMES,
                &DIVIDE,
                &EQUAL,
                &NOT_EQUAL,
                &GREATER,
                &GREATER_EQUAL,
                &LESSER,
                &LESSER_EQUAL,
            ]),
            (_, true) => self.is_among(&[&PLUS, &MINUS, &TIMES, &GREATEST, &LEAST, &HYPOTENUSE]),
            (Some((left, right)), false) => {
                left.storage() == Storage::Csr
                    && !right.is_sparse()
                    && self.is_among(&[&TIMES, &DIVIDE])
            }
        }
    }

    /// [`Arithmetic::apply`] with a sparse operand. MXNet has one operator for arrays of one shape
    /// and another that broadcasts, and their rules differ.
    #[cold]
    pub(crate) fn apply_sparse(
        &self,
        [left, right]: [Arg<'_>; 2],
        out: Option<&Array>,
        is_same_shape_form: bool,
    ) -> Result<Option<Array>> {
        quietly(|| {
            if out.is_some() || self.may_be_sparse(left, right, is_same_shape_form) {
                return self.compute(left, right, out);
            }
            let dense = |arg: Arg<'_>| match arg {
                Arg::Array(array) => array.clone().into_storage(Storage::Dense).map(Some),
                _ => Ok(None),
            };
            let [a, b] =
                [left, right].map(|arg| dense(arg).map_err(|error| error.named(self.name)));
            let (a, b) = (a?, b?);
            self.compute(
                a.as_ref().map_or(left, Arg::Array),
                b.as_ref().map_or(right, Arg::Array),
                None,
            )
        })
    }

    /// What Python's operator gives. A sparse array on the left chooses the operator for equal shapes.
    #[inline]
    pub fn apply_infix(&self, left: Arg<'_>, right: Arg<'_>) -> Result<Option<Array>> {
        let is_alike = matches!((left, right), (Arg::Array(a), Arg::Array(b)) if a.is_sparse() && a.shape() == b.shape());
        self.apply_labelled(left, right, None, is_alike)
    }
}

/// `array[index]`. Slices, and a row or rows of a csr matrix, are sparse.
#[cold]
pub(crate) fn get_item(array: &Array, index: &[Index]) -> Result<Array> {
    if let [Index::List(positions, shape)] = index {
        let positions = Array::from_slice(positions, shape)?.to_device(array.device())?;
        return get_item(array, &[Index::Array(positions)]);
    } else if let [Index::Array(positions)] = index
        && positions.dtype() != DType::Bool
    {
        return array.take(positions, 0, IndexMode::Checked);
    }
    let is_plain = |part: &Index| matches!(part, Index::At(_) | Index::Slice(_));
    if !index.iter().all(is_plain) || index.len() > array.ndim() {
        return legacy::get_item(&fall_back("index", array)?, index);
    }
    // An integer index is applied in two steps: a sparse slice of length 1, and then index 0 of
    // that.
    let (mut ranges, mut rest) = (Vec::new(), Vec::new());
    for (axis, part) in index.iter().enumerate() {
        let (range, then) = match *part {
            Index::At(at) => {
                let at = resolve_index(at, axis, array.shape()[axis])
                    .map_err(|error| error.named("index"))?;
                (Slice::from(at..at + 1), Index::At(0))
            }
            Index::Slice(range) => (range, (..).into()),
            _ => continue,
        };
        ranges.push(range);
        rest.push(then);
    }
    let part = sparse::slice(array, &ranges)?;
    let is_csr_row = array.storage() == Storage::Csr && index.len() == 1;
    match is_csr_row || rest.iter().all(|part| matches!(part, Index::Slice(_))) {
        true => Ok(part),
        false => legacy::get_item(&part.to_storage(Storage::Dense)?, &rest),
    }
}

/// `array[index] = value`. Only a write to the whole array has a sparse form.
#[cold]
pub(crate) fn set_item(array: &Array, index: &[Index], value: Operand<'_>) -> Result<()> {
    let is_whole = |part: &Index| {
        matches!(
            part,
            Index::Ellipsis
                | Index::Slice(Slice {
                    start: None,
                    stop: None,
                    step: 1
                })
        )
    };
    if index.len() <= 1 && index.iter().all(is_whole) {
        return array.assign(value);
    }
    let dense = fall_back("assign", array)?;
    legacy::set_item(&dense, index, value)?;
    array.assign(dense)
}

/// The array, in dense storage unless it is csr.
pub(crate) fn only_csr(array: Array) -> Result<Array> {
    match array.storage() {
        Storage::Csr => Ok(array),
        _ => array.into_storage(Storage::Dense),
    }
}
