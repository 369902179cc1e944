//! Filling arrays from the caller's iterators, and running the caller's closures over their elements.

use ndweave_layout::{Element, Result, error};

use super::descriptor::zeros;
use super::plan::check_shapes;
use super::{storage, transfer};
use crate::array::operator;
use crate::{Array, Device, with_device};

/// The first `most` values, or an error if there is no memory for them.
fn collect<T>(values: impl Iterator<Item = T>, most: usize) -> Result<Vec<T>> {
    let mut all = Vec::new();
    let refused = |_| error!(OutOfMemory, "cannot allocate room for {most} values");
    let expected = values.size_hint().1.map_or(most, |count| count.min(most));
    all.try_reserve_exact(expected).map_err(refused)?;
    all.extend(values.take(most));
    Ok(all)
}

fn in_main_memory<T: Element>(values: &[T], shape: &[usize]) -> Result<Array> {
    with_device(Device::default(), || Array::from_slice(values, shape))
}

/// Fills `to` in memory order, or in logical order if it has gaps, and returns it. Values convert
/// as in [`transfer`]. A surplus is not read, and too few fill a prefix.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = tensor(&desc(&[2, 2], DType::U8, "cn")?)?;
/// assert_eq!(transfer_values(1.., &x)?.to_vec::<u8>()?, [1, 3, 2, 4]);
/// assert_eq!(transfer_values([-5.0, 9.9], &x)?.to_vec::<u8>()?, [0, 3, 10, 4]);
/// # Ok::<(), Error>(())
/// ```
pub fn transfer_values<T: Element>(
    values: impl IntoIterator<Item = T>,
    to: &Array,
) -> Result<&Array> {
    operator("transfer", &[to], || {
        let values = collect(values.into_iter(), to.size())?;
        fill_from(&in_main_memory(&values, &[values.len()])?, to).map(|()| to)
    })
}

/// As [`transfer_values`], from an array of one axis.
pub fn fill_from(values: &Array, to: &Array) -> Result<()> {
    operator("transfer", &[values, to], || {
        let mut values = values.slice(..to.size())?;
        let mut rest = match to.layout().is_packed() {
            true => storage(to)?,
            false => to.clone(),
        };
        // Each turn fills as many whole rows as there are values for, and then descends into the
        // next row, which the remaining values fill in part.
        while values.size() > 0 {
            let row = rest.size() / rest.shape()[0];
            let (rows, used) = (values.size() / row, values.size() / row * row);
            let whole = rest.slice(..rows)?;
            transfer(&values.slice(..used)?.reshape(whole.shape())?, &whole)?;
            values = values.slice(used..)?;
            if values.size() > 0 {
                rest = rest.at(rows as i64)?;
            }
        }
        Ok(())
    })
}

/// Waits for arrays of one shape, and gives `f` of their elements at each index, in the layout of
/// the first. It runs on the calling thread, so operators are far quicker where they will do.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = Array::from_slice(&[1, 2, 3], &[3])?;
/// assert_eq!(map(|[a, b]: [i32; 2]| a * b > 2, [&x, &x])?.to_vec::<bool>()?, [false, true, true]);
/// # Ok::<(), Error>(())
/// ```
pub fn map<T: Element, U: Element, const N: usize>(
    mut f: impl FnMut([T; N]) -> U,
    arrays: [&Array; N],
) -> Result<Array> {
    const { assert!(N > 0, "there must be an array to map over") };
    operator("map", &arrays, || {
        let (first, mut columns) = (arrays[0], Vec::new());
        for array in arrays {
            check_shapes(array.shape(), first.shape(), "the shape")?;
            columns.push(array.to_vec::<T>()?);
        }
        let results = (0..first.size()).map(|at| f(std::array::from_fn(|nth| columns[nth][at])));
        let results = in_main_memory(&collect(results, first.size())?, first.shape())?;
        let layout = first.layout().packed_over(first.shape());
        let mapped = zeros(layout, U::DTYPE, first.device())?.with_batch_axis(first.batch_axis());
        transfer(&results, &mapped).cloned()
    })
}

/// Waits for the array, and folds its elements in logical order, whatever its layout.
///
/// ```
/// # use ndweave_array::{*, tensor::*};
/// let x = Array::from_slice(&[1, 2, 3], &[3])?;
/// assert_eq!(fold(|digits, next: i32| digits * 10 + next, 0, &x)?, 123);
/// # Ok::<(), Error>(())
/// ```
pub fn fold<T: Element, A>(f: impl FnMut(A, T) -> A, init: A, x: &Array) -> Result<A> {
    let values = operator("fold", &[x], || x.to_vec())?;
    Ok(values.into_iter().fold(init, f))
}
