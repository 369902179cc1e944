//! NumPy's indexing, for reading and writing.

use ndweave_kernel::IndexMode;
use ndweave_layout::{DType, Layout, Result, Slice, Tuple, checked_size, ensure, resolve_index};

use crate::array::operator;
use crate::elementwise::{Arg, Types, WHERE};
use crate::ops::gather::Selection;
use crate::ops::{Operand, ViewBuilder};
use crate::runtime::SMALL_AT_MOST;
use crate::{Array, host, tape, with_device};

/// One part of an index, as between the commas of NumPy's `a[...]`. See [`idx!`](crate::idx).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Index {
    /// One position, whose axis is removed.
    At(i64),
    /// A range of positions.
    Slice(Slice),
    /// A new axis of length 1.
    NewAxis,
    /// All the axes that the other parts leave over.
    Ellipsis,
    /// Positions in row-major order, and their shape. They are checked at the call.
    #[doc(hidden)]
    List(Vec<i64>, Vec<usize>),
    /// An array of positions, which are checked when the work runs. An array of `bool` is a mask,
    /// and the call waits for it, since the shape of the result depends on its values.
    Array(Array),
}

/// Builds the argument of [`Array::index`] and [`Array::assign_at`] from positions, ranges, lists,
/// arrays and [`Index`] values.
///
/// ```
/// # use ndweave_array::*;
/// let a = Array::zeros(&[4, 5, 6], DType::F32)?;
/// assert_eq!(a.index(&idx![1..3, -1, Index::NewAxis, [0, 5, 5]])?.shape(), [3, 2, 1]);
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! idx {
    ($($part:expr),* $(,)?) => {{
        // `1..-1` is not empty here: it stops one before the end.
        #[allow(clippy::reversed_empty_ranges)]
        let parts = [$($crate::Index::from($part)),*];
        parts
    }};
}

fn at(position: impl TryInto<i64>) -> Index {
    Index::At(position.try_into().unwrap_or(i64::MAX))
}

macro_rules! index_from {
    ($($($source:ty)|+ => $convert:expr;)*) => {$($(
        impl From<$source> for Index {
            fn from(part: $source) -> Self {
                $convert(part)
            }
        }
    )+)*};
}

index_from! {
    i32 | i64 | isize | usize => at;
    Slice => Index::Slice;
    std::ops::RangeFull => |all: std::ops::RangeFull| Index::Slice(all.into());
    &[i64] => |positions: &[i64]| Index::List(positions.to_vec(), vec![positions.len()]);
    &Array => |array: &Array| Index::Array(array.clone());
    Array => Index::Array;
}

macro_rules! index_from_ranges {
    ($($range:ident)*) => {$(
        impl<T> From<std::ops::$range<T>> for Index where Slice: From<std::ops::$range<T>> {
            fn from(range: std::ops::$range<T>) -> Self {
                Self::Slice(range.into())
            }
        }
    )*};
}

index_from_ranges!(Range RangeFrom RangeTo);

impl<const N: usize> From<[i64; N]> for Index {
    fn from(positions: [i64; N]) -> Self {
        positions[..].into()
    }
}

impl Index {
    fn is_basic(&self) -> bool {
        !matches!(self, Self::List(..) | Self::Array(_))
    }

    fn mask(&self) -> Option<&Array> {
        if let Self::Array(array) = self
            && array.dtype() == DType::Bool
        {
            Some(array)
        } else {
            None
        }
    }

    /// How many of the array's axes the part stands for.
    fn axes(&self) -> usize {
        match self {
            Self::NewAxis | Self::Ellipsis => 0,
            _ => self.mask().map_or(1, Array::ndim),
        }
    }
}

/// Applies the basic parts of an index. Each other part is given to `advanced`, with its first axis
/// in the layout so far and in the original, and returns how many axes of the layout it covers.
#[inline]
fn apply(
    array: &Array,
    index: &[Index],
    mut advanced: impl FnMut(&Index, &mut Layout, usize, usize) -> Result<usize>,
) -> Result<Layout> {
    let (rank, used) = (array.ndim(), index.iter().map(Index::axes).sum::<usize>());
    ensure!(
        used <= rank,
        Index,
        "{used} indices are too many for the shape {}",
        Tuple(array.shape())
    );
    let ellipses = index
        .iter()
        .filter(|part| matches!(part, Index::Ellipsis))
        .count();
    ensure!(ellipses <= 1, Index, "an index can have only one ellipsis");
    let (mut layout, mut axis, mut original) = (array.layout().clone(), 0, 0);
    for part in index {
        axis += match *part {
            Index::At(position) => {
                layout.select(axis, resolve_index(position, original, layout.shape[axis])?);
                0
            }
            Index::Slice(range) => layout.slice(axis, range).map(|()| 1)?,
            Index::NewAxis => {
                layout.insert_axis(axis, 1);
                1
            }
            Index::Ellipsis => {
                original += rank - used;
                rank - used
            }
            Index::List(..) | Index::Array(_) => advanced(part, &mut layout, axis, original)?,
        };
        original += part.axes();
    }
    if layout.shape.len() > rank {
        checked_size(&layout.shape)?;
    }
    Ok(layout)
}

/// The view that an index gives, unless it has a list or an array.
#[inline]
pub fn basic_view(array: &Array, index: &[Index]) -> Option<Result<Array>> {
    if let Some(view) = try_view(array, index) {
        return Some(Ok(view));
    }
    let view = || Ok(array.view(apply(array, index, |_, _, _, _| Ok(0))?));
    index
        .iter()
        .all(Index::is_basic)
        .then(|| operator("index", &[array], view))
}

/// As [`basic_view`], in one pass, for an index with no ellipsis. It leaves any error to that.
fn try_view(array: &Array, index: &[Index]) -> Option<Array> {
    let mut view = ViewBuilder::new(array)?;
    for part in index {
        match *part {
            Index::At(position) => view.select(position),
            Index::Slice(range) => view.slice(range),
            Index::NewAxis => view.new_axis(),
            _ => None,
        }?;
    }
    view.finish()
}

/// `array[selector]`, if that is small and can be had on the spot. It leaves any error to
/// [`Array::index`].
#[inline]
pub fn try_select(array: &Array, selector: &Array) -> Option<Array> {
    (!tape::is_recording()).then(|| array.gather_directly(selector))?
}

/// As [`try_select`], for `array[selector] = value`. Says whether it has written that.
pub fn try_assign_selected(array: &Array, selector: &Array, value: Arg<'_>) -> bool {
    let is_small = selector.size() <= SMALL_AT_MOST;
    if !is_small || tape::is_recording() || array.prepare_to_write().is_err() {
        return false;
    }
    let written = match value {
        Arg::Array(values) => array.scatter_directly(selector, values),
        // Filling under a mask is an elementwise op.
        Arg::Scalar(value) if selector.dtype() != DType::Bool => {
            Array::full_directly(&[], value, array.dtype(), array.device())
                .and_then(|value| array.scatter_directly(selector, &value))
        }
        _ => None,
    };
    written.is_some()
}

/// Waits for the arrays of positions in an index, and refuses one that is out of range, which
/// would otherwise fail only when the work runs. See [`check_range`].
pub fn check_index(array: &Array, index: &[Index]) -> Result<()> {
    let check = |part: &Index, layout: &mut Layout, axis: usize, original| {
        if let (Index::Array(positions), None) = (part, part.mask()) {
            check_range(positions, original, layout.shape[axis])?;
        }
        Ok(part.axes())
    };
    match index.iter().any(|part| matches!(part, Index::Array(_))) {
        true => operator("index", &[array], || apply(array, index, check).map(drop)),
        false => Ok(()),
    }
}

/// [`check_index`] and then [`Array::index`]. Since the gather can no longer fail, it may fuse.
pub fn index_checked_at_once(array: &Array, index: &[Index]) -> Result<Array> {
    check_index(array, index)?;
    let is_vouched_for = |part: &Index| !matches!(part, Index::List(..)) && part.mask().is_none();
    let is_long = |part: &Index| matches!(part, Index::Array(it) if it.size() > crate::runtime::SMALL_AT_MOST);
    match !array.is_sparse() && index.iter().any(is_long) && index.iter().all(is_vouched_for) {
        true => operator("index", &[array], || {
            select(array, index)?.gather_in_range("index")
        }),
        false => array.index(index),
    }
}

/// Waits for integer positions along an axis, and refuses one that is out of range. Those on a GPU
/// are not checked, since a wait would leave it idle.
pub fn check_range(positions: &Array, axis: usize, length: usize) -> Result<()> {
    /// Up to this many are quicker to read than to reduce.
    const FEW: usize = 256;
    if !positions.device().is_host() {
        return Ok(());
    }
    let check = |at| resolve_index(at, axis, length).map(drop);
    if positions.size() <= FEW {
        let positions = positions.in_dtype(DType::I64)?.to_vec()?;
        return positions.into_iter().try_for_each(check);
    }
    // Both are issued before either is read, so that they share one pass.
    let ends = [positions.min(..)?, positions.max(..)?];
    (ends.iter()).try_for_each(|end| check(host::scalar(end)?.to_i128() as i64))
}

/// As in the Array API standard, a mask's axis of length 0 fits any axis.
fn check_mask(mask: &Array, covered: &[usize]) -> Result<()> {
    let (shape, axes) = (Tuple(mask.shape()), Tuple(covered));
    let fits = |(&own, &length): (&usize, &usize)| own == length || own == 0;
    ensure!(
        mask.shape().iter().zip(covered).all(fits),
        Index,
        "a mask of shape {shape} does not match axes of length {axes}"
    );
    Ok(())
}

/// The elements that an index with lists or arrays selects.
fn select(array: &Array, index: &[Index]) -> Result<Selection> {
    let mut picks = Vec::new();
    let layout = apply(array, index, |part, layout, axis, original| match part {
        Index::List(positions, shape) => {
            positions
                .iter()
                .try_for_each(|&at| resolve_index(at, original, layout.shape[axis]).map(drop))?;
            picks.push((
                axis,
                original,
                with_device(array.device(), || Array::from_slice(positions, shape))?,
            ));
            Ok(1)
        }
        Index::Array(mask) if mask.dtype() == DType::Bool => {
            let covered = axis..axis + mask.ndim();
            check_mask(mask, &layout.shape[covered.clone()])?;
            layout.shape[covered.clone()].copy_from_slice(mask.shape());
            let mut flat = mask.flat_nonzero()?.on_device_of(array)?;
            let mut merged = layout.shape.clone();
            merged.drain(covered.clone());
            merged.insert(axis, mask.size());
            if let Some(merged) = layout.reshaped(&merged) {
                *layout = merged;
                picks.push((axis, original, flat));
                return Ok(1);
            }
            for at in covered.rev() {
                picks.push((at, original + at - axis, flat.rem(layout.shape[at])?));
                flat = flat.floor_divide(layout.shape[at])?;
            }
            Ok(mask.ndim())
        }
        Index::Array(positions) => {
            picks.push((axis, original, positions.clone().on_device_of(array)?));
            Ok(1)
        }
        _ => Ok(0),
    })?;
    // The new axes stand where the indexed ones stood, unless something lies between those.
    let is_indexed = |part: &Index| !part.is_basic() || matches!(part, Index::At(_));
    let mut rest = index
        .iter()
        .skip_while(|part| !is_indexed(part))
        .skip_while(|part| is_indexed(part));
    let first = picks.iter().map(|&(axis, ..)| axis).min().unwrap_or(0);
    Selection::new(
        array.view(layout),
        &picks,
        if rest.any(is_indexed) { 0 } else { first },
    )
}

impl Array {
    /// The elements that `index` selects, by NumPy's rules: a view, or a copy if the index has a
    /// list or an array.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::arange(0, 6, 1, DType::I32)?.reshape(&[2, 3])?;
    /// assert_eq!(a.index(&idx![.., 1])?.to_vec::<i32>()?, [1, 4]);
    /// assert_eq!(a.index(&idx![[1, 0], [0, 2]])?.to_vec::<i32>()?, [3, 2]);
    /// assert_eq!(a.index(&idx![a.gt(3)?])?.to_vec::<i32>()?, [4, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index(&self, index: &[Index]) -> Result<Self> {
        if let [Index::Array(selector)] = index
            && let Some(selected) = try_select(self, selector)
        {
            return Ok(selected);
        }
        basic_view(self, index).unwrap_or_else(|| {
            operator("index", &[self], || {
                if let [Index::Array(mask)] = index
                    && let Some(selected) = self.compressed(mask)
                {
                    return selected;
                }
                select(self, index)?.gather("index", IndexMode::Checked)
            })
        })
    }

    /// Writes `value`, broadcast and converted, to the elements that `index` selects. Where a
    /// position appears twice, the last value stays.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::zeros(&[4], DType::I32)?;
    /// a.assign_at(&idx![[0, -1]], 7)?;
    /// a.assign_at(&idx![1..], a.slice(..-1)?)?;
    /// assert_eq!(a.to_vec::<i32>()?, [7, 7, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn assign_at<'a>(&self, index: &[Index], value: impl Into<Operand<'a>>) -> Result<()> {
        let value = value.into();
        if let Some(view) = basic_view(self, index) {
            return view?.assign(value);
        } else if let [Index::Array(selector)] = index
            && try_assign_selected(self, selector, value.arg())
        {
            return Ok(());
        }
        value
            .arg()
            .array()
            .map_or(Ok(()), |value| value.check_exists("assign"))?;
        operator("assign", &[self], || {
            // Filling under a mask needs no positions, so it need not wait, and it fuses.
            if let ([part], scalar @ Arg::Scalar(_)) = (index, value.arg())
                && let Some(mask) = part
                    .mask()
                    .filter(|it| self.shape().starts_with(it.shape()))
            {
                let mut shape = mask.shape().to_vec();
                shape.resize(self.ndim(), 1);
                let args = [Arg::Array(&mask.reshape(&shape)?), scalar, Arg::Array(self)];
                return WHERE.typed(&args, Types::all(self.dtype())).write_to(self);
            }
            select(self, index)?.scatter("assign", value.arg(), IndexMode::Checked)
        })
    }
}
