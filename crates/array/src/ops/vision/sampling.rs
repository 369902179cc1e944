//! Bilinear interpolation at arbitrary positions, which warps, deformable layers and rotated
//! regions share.

use ndweave_layout::Result;

use crate::Array;
use crate::ops::gather::as_indices;

/// A pixel beside each position along one axis.
struct Neighbour {
    index: Array,
    is_inside: Array,
    weight: Array,
}

/// The pixels before and after `positions` along an axis of length `extent`.
fn neighbours(positions: &Array, extent: usize) -> Result<[Neighbour; 2]> {
    let before = positions.stop_gradient()?.floor()?;
    let fraction = positions.sub(&before)?;
    let neighbour = |pixel: Array, weight| {
        let is_inside = pixel.ge(0)?.logical_and(pixel.lt(extent)?)?;
        let index = as_indices(&is_inside.select(pixel, 0)?)?;
        Result::<_>::Ok(Neighbour {
            index,
            is_inside,
            weight,
        })
    };
    Ok([
        neighbour(before.clone(), fraction.neg()?.add(1)?)?,
        neighbour(before.add(1)?, fraction)?,
    ])
}

/// Interpolates an image of this height and width at the positions `[rows, columns]`, which are in
/// pixels. `read` gives its values at row-major positions. Outside the image its value is 0.
pub(super) fn bilinear(
    [rows, columns]: [&Array; 2],
    [height, width]: [usize; 2],
    read: impl Fn(&Array) -> Result<Array>,
) -> Result<Array> {
    let (rows, columns) = (neighbours(rows, height)?, neighbours(columns, width)?);
    let corner = |row: &Neighbour, column: &Neighbour| {
        let values = read(&row.index.mul(width)?.add(&column.index)?)?;
        let is_inside = row.is_inside.logical_and(&column.is_inside)?;
        is_inside.select(values, 0)?.mul(&column.weight)
    };
    let line = |row| {
        corner(row, &columns[0])?
            .add(corner(row, &columns[1])?)?
            .mul(&row.weight)
    };
    line(&rows[0])?.add(line(&rows[1])?)
}

/// As [`bilinear`], but beyond the centres of the outermost pixels the image keeps their values.
pub(super) fn bilinear_with_edges(
    [rows, columns]: [&Array; 2],
    [height, width]: [usize; 2],
    read: impl Fn(&Array) -> Result<Array>,
) -> Result<Array> {
    // Unlike `clip`, this passes no gradient at the last pixel, where the slope onwards is 0.
    let held = |positions: &Array, extent: usize| {
        let last = extent.saturating_sub(1);
        let above = positions.ge(0)?.select(positions, 0)?;
        above.lt(last)?.select(&above, last)
    };
    let positions = [&held(rows, height)?, &held(columns, width)?];
    bilinear(positions, [height, width], read)
}
