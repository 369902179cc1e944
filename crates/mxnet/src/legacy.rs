//! The shape mode, and the results that MXNet gives where NumPy gives others.

use std::cell::Cell;

use ndweave_array::{Array, Index, Operand, basic_view};
use ndweave_layout::{DType, Dim, Dims, ErrorKind, PartialShape, Result, Slice};

thread_local!(static NP_SHAPE: Cell<bool> = const { Cell::new(false) });

/// Whether this thread has NumPy's shapes switched on.
pub fn is_np_shape() -> bool {
    NP_SHAPE.get()
}

/// Switches NumPy's shapes on or off for this thread, and returns the setting before.
pub fn set_np_shape(active: bool) -> bool {
    NP_SHAPE.replace(active)
}

/// Puts the shape mode back when it is dropped.
pub(crate) struct ShapeMode(bool);

impl ShapeMode {
    pub fn enter(np_shape: bool) -> Self {
        Self(set_np_shape(np_shape))
    }
}

impl Drop for ShapeMode {
    fn drop(&mut self) {
        set_np_shape(self.0);
    }
}

/// A shape as MXNet writes it. An unknown extent is -1. Without NumPy's shapes it may be 0 too, and
/// a shape with no axes is unknown.
pub fn shape_from_codes(codes: &[i64], np_shape: bool) -> PartialShape {
    let extent = |&code: &i64| usize::try_from(code).ok().filter(|&it| np_shape || it > 0);
    match codes.is_empty() && !np_shape {
        true => PartialShape::UNKNOWN,
        false => codes.iter().map(extent).collect(),
    }
}

/// The reverse of [`shape_from_codes`]. With NumPy's shapes, one of unknown rank is `None`.
pub fn shape_to_codes(shape: &PartialShape, np_shape: bool) -> Option<Vec<i64>> {
    let code = |dim: &Dim| {
        dim.0
            .map_or(-i64::from(np_shape), |it| it.min(i64::MAX as usize) as i64)
    };
    let dims = shape.dims().or((!np_shape).then_some(&[]))?;
    Some(dims.iter().map(code).collect())
}

/// `array[index]`. A contiguous selection is a view and any other a copy, and one element has the
/// shape `(1,)` unless NumPy's shapes are on.
#[inline]
pub fn get_item(array: &Array, index: &[Index]) -> Result<Array> {
    // In MXNet these give the array itself, so a variable stays one.
    if let (
        []
        | [
            Index::Slice(Slice {
                start: None,
                stop: None,
                step: 1,
            }),
        ],
        1..,
    ) = (index, array.ndim())
    {
        return Ok(array.clone());
    }
    if array.is_sparse() {
        return crate::sparse::get_item(array, index);
    }
    let Some(view) = basic_view(array, index) else {
        return array.index(index);
    };
    match view? {
        view if view.ndim() == 0 && array.ndim() > 0 && !is_np_shape() => view.reshape(&[1]),
        view if array.is_contiguous() && view.is_contiguous() => Ok(view),
        view if !array.is_contiguous() && selects_a_run(array, index) => Ok(view),
        view => view.copy(),
    }
}

/// Whether an array in another layout would give a contiguous selection if it were row-major.
fn selects_a_run(array: &Array, index: &[Index]) -> bool {
    let selection = || basic_view(&Array::empty(array.shape(), array.dtype()).ok()?, index)?.ok();
    selection().is_some_and(|view| view.is_contiguous())
}

/// `array[index] = value`. Unlike NumPy, MXNet also takes a value that lacks the index's new axes.
#[inline]
pub fn set_item(array: &Array, index: &[Index], value: Operand<'_>) -> Result<()> {
    if array.is_sparse() {
        return crate::sparse::set_item(array, index, value);
    }
    let assign = |index: &[Index]| array.assign_at(index, &value);
    assign(index).or_else(|error| {
        let plain: Vec<_> = index
            .iter()
            .filter(|part| !matches!(part, Index::NewAxis))
            .cloned()
            .collect();
        if error.kind() == ErrorKind::Shape && plain.len() < index.len() {
            assign(&plain).or(Err(error))
        } else {
            Err(error)
        }
    })
}

/// Where NumPy leaves no axes, most of MXNet's operators leave one.
pub(crate) fn at_least_one_axis(mut shape: Dims<Dim>) -> Dims<Dim> {
    if shape.is_empty() {
        shape.push(1.into());
    }
    shape
}

/// The dtype for positions on an axis: `wanted`, or the next of its kind that holds them all.
pub(crate) fn position_dtype(wanted: DType, extent: Dim) -> DType {
    use DType::*;
    let wider: &[DType] = match wanted {
        Bool => return I64,
        _ if wanted.is_float() => &[F32, F64],
        _ if wanted.is_signed() => &[I16, I32, I64],
        _ => &[U16, U32, U64],
    };
    let holds = |dtype: &DType| {
        extent
            .0
            .is_none_or(|extent| extent as i128 - 1 <= dtype.exact_integers().1)
    };
    [wanted]
        .into_iter()
        .chain(wider.iter().copied())
        .find(holds)
        .unwrap_or(I64)
}

/// Makes the library follow MXNet's environment variables from now on. The first use of the operator
/// table does this, and so does the Python module when it is imported.
pub fn follow_environment() {
    ndweave_array::warning::set_filter(|topic| {
        let verbose = || std::env::var_os("MXNET_STORAGE_FALLBACK_LOG_VERBOSE");
        topic != ndweave_array::sparse::DENSE_FALLBACK || verbose().is_none_or(|it| it != "0")
    });
}
