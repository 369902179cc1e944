//! Shape inference rules, such as broadcasting. Each is written once for known shapes, which eager
//! calls have, and for partly known ones, which graphs have.

use crate::{AxisSet, Dims, Extent, Result, Tuple, ensure, error, resolve_axis};

/// The product of the extents.
pub fn size<E: Extent>(shape: &[E]) -> E {
    shape
        .iter()
        .fold(1.into(), |size: E, &extent| size.times(extent))
}

/// The shape that equals both `a` and `b`.
pub fn same<E: Extent>(a: &[E], b: &[E]) -> Result<Dims<E>> {
    let unified: Option<Dims<E>> = a.iter().zip(b).map(|(&a, &b)| a.unify(b)).collect();
    unified.filter(|_| a.len() == b.len()).ok_or_else(|| {
        error!(
            Shape,
            "the shapes must be equal, but are {} and {}",
            Tuple(a),
            Tuple(b)
        )
    })
}

/// The shape to which `a` and `b` both broadcast.
#[inline]
pub fn broadcast<E: Extent>(a: &[E], b: &[E]) -> Result<Dims<E>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from_slice(long);
    for (from_end, (extent, &other)) in shape.iter_mut().rev().zip(short.iter().rev()).enumerate() {
        if extent.known() == Some(1) {
            *extent = other;
        } else if other.known() != Some(1) {
            *extent = extent
                .unify(other)
                .ok_or_else(|| broadcast_error(a, b, from_end))?;
        }
    }
    Ok(shape)
}

#[cold]
fn broadcast_error<E: Extent>(a: &[E], b: &[E], from_end: usize) -> crate::Error {
    let (x, y) = (a[a.len() - 1 - from_end], b[b.len() - 1 - from_end]);
    let way_out = match (a, b) {
        ([rows, _], [n]) | ([n], [rows, _]) if rows == n => {
            format!("For one value per row, reshape the vector to ({n}, 1).")
        }
        _ => "Counted from the end, extents must be equal or 1.".into(),
    };
    let (a, b, axis) = (Tuple(a), Tuple(b), from_end + 1);
    error!(
        Shape,
        "cannot broadcast {a} with {b}: on axis -{axis} they have {x} and {y}. {way_out}"
    )
}

/// Checks that `from` broadcasts to exactly `to`.
#[inline]
pub fn broadcasts_to<E: Extent>(from: &[E], to: &[E]) -> Result<()> {
    let fits = |(&from, &to): (&E, &E)| from.known() == Some(1) || from.unify(to).is_some();
    ensure!(
        from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(fits),
        Shape,
        "cannot broadcast {} to {}: counted from the end, each extent must be the same or 1",
        Tuple(from),
        Tuple(to)
    );
    Ok(())
}

/// The shape that is left after a reduction over `axes`.
pub fn reduced<E: Extent>(shape: &[E], axes: AxisSet, keepdims: bool) -> Dims<E> {
    let keep = |(axis, &extent): (usize, &E)| match axes.contains(axis) {
        true => keepdims.then(|| 1.into()),
        false => Some(extent),
    };
    shape.iter().enumerate().filter_map(keep).collect()
}

/// The shape without `axes`, or without every axis of length 1.
pub fn squeezed<E: Extent>(shape: &[E], axes: Option<&[isize]>) -> Result<Dims<E>> {
    let Some(axes) = axes else {
        return Ok(shape
            .iter()
            .copied()
            .filter(|extent| extent.known() != Some(1))
            .collect());
    };
    let axes = AxisSet::resolve(axes, shape.len())?;
    for axis in axes.iter() {
        let is_unit = shape[axis].unify(1.into()).is_some();
        ensure!(
            is_unit,
            Shape,
            "axis {axis} of {} is not of length 1",
            Tuple(shape)
        );
    }
    Ok(reduced(shape, axes, false))
}

/// The shape with a new axis of length `extent` at position `axis` of the result.
pub fn inserted<E: Extent>(shape: &[E], axis: isize, extent: E) -> Result<Dims<E>> {
    let mut result = Dims::from_slice(shape);
    result.insert(resolve_axis(axis, shape.len() + 1)?, extent);
    Ok(result)
}

/// Resolves `axes`, which must name every axis once.
pub fn permutation(axes: &[isize], rank: usize) -> Result<Dims<usize>> {
    ensure!(
        axes.len() == rank,
        Shape,
        "{} must name each of the {rank} axes once",
        Tuple(axes)
    );
    AxisSet::resolve(axes, rank)?;
    axes.iter().map(|&axis| resolve_axis(axis, rank)).collect()
}

/// The shape of `a` and `b` joined along `axis`.
pub fn joined<E: Extent>(a: &[E], b: &[E], axis: isize) -> Result<Dims<E>> {
    let axis = resolve_axis(axis, a.len())?;
    let extent = |(at, (&a, &b)): (usize, (&E, &E))| match at == axis {
        true => Some(a.plus(b)),
        false => a.unify(b),
    };
    let shape: Option<Dims<E>> = a.iter().zip(b).enumerate().map(extent).collect();
    shape.filter(|_| a.len() == b.len()).ok_or_else(|| {
        let (a, b) = (Tuple(a), Tuple(b));
        error!(
            Shape,
            "cannot join {a} and {b} along axis {axis}: all other axes must be equal"
        )
    })
}

/// The length of each of `parts` equal parts of an axis.
pub fn part<E: Extent>(extent: E, parts: usize) -> Result<E> {
    // An empty axis divides by anything, and each part is an array.
    const MAX_PARTS: usize = 1 << 22;
    ensure!(
        parts <= MAX_PARTS,
        Value,
        "{parts} parts are too many; the limit is {MAX_PARTS}"
    );
    let divides = parts > 0
        && extent
            .known()
            .is_none_or(|extent| extent.is_multiple_of(parts));
    ensure!(
        divides,
        Shape,
        "an axis of length {extent} does not split into {parts} equal parts"
    );
    Ok(extent.zip(parts.into(), |extent, parts| extent / parts))
}

/// Checks that `count` values can be chosen from an axis.
pub fn chosen<E: Extent>(extent: E, count: usize) -> Result<()> {
    let fits = extent.known().is_none_or(|extent| count <= extent);
    ensure!(
        fits,
        Shape,
        "cannot choose {count} values from an axis of length {extent}"
    );
    Ok(())
}

/// The shape with `(before, after)` more elements on each axis.
pub fn padded<E: Extent>(shape: &[E], widths: &[(usize, usize)]) -> Result<Dims<E>> {
    let given = widths.len();
    ensure!(
        given == shape.len(),
        Shape,
        "{} needs a pair of widths for each axis, not {given} pairs",
        Tuple(shape)
    );
    let pad = |(&extent, &(before, after)): (&E, &(usize, usize))| {
        extent.plus(before.into()).plus(after.into())
    };
    Ok(shape.iter().zip(widths).map(pad).collect())
}

/// The shape to which `a` and `b` broadcast on every axis but `axis`, where it is that of `b`.
pub fn along<E: Extent>(a: &[E], b: &[E], axis: usize) -> Result<Dims<E>> {
    let (array, indices) = (Tuple(a), Tuple(b));
    ensure!(
        a.len() == b.len(),
        Shape,
        "indices of shape {indices} need as many axes as the array, of shape {array}"
    );
    let mut shape = Dims::from_slice(a);
    shape[axis] = 1.into();
    broadcast(&shape, b).map_err(|_| {
        error!(
            Shape,
            "indices of shape {indices} must match the shape {array} on every axis but {axis}"
        )
    })
}

/// The shape `to`, whose one `None` takes the extent that keeps the size of `from`.
pub fn reshaped<E: Extent>(from: &[E], to: &[Option<E>]) -> Result<Dims<E>> {
    let given: Dims<E> = to.iter().flatten().copied().collect();
    let (have, want) = (size(from), size(&given));
    let fail = |why: &str| {
        let to: Vec<_> = to
            .iter()
            .map(|e| e.map_or("-1".into(), |e| e.to_string()))
            .collect();
        error!(
            Shape,
            "cannot give {} the shape {}: {why}",
            Tuple(from),
            Tuple(&to)
        )
    };
    match to.len() - given.len() {
        0 if have.unify(want).is_some() => Ok(given),
        0 => Err(fail(&format!("they hold {have} and {want} elements"))),
        1 => match (have.known(), want.known()) {
            (_, Some(0)) => Err(fail("beside an extent of 0, the -1 could be anything")),
            (Some(have), Some(want)) if !have.is_multiple_of(want) => {
                Err(fail(&format!("{have} elements do not divide by {want}")))
            }
            _ => {
                let rest = have.zip(want, |have, want| have / want);
                Ok(to.iter().map(|extent| extent.unwrap_or(rest)).collect())
            }
        },
        _ => Err(fail("only one extent can be -1")),
    }
}

/// The shape repeated `reps` times along each axis. The shorter list is padded with leading ones.
pub fn tiled<E: Extent>(shape: &[E], reps: &[usize]) -> Dims<E> {
    let mut result = Dims::from_elem(1.into(), reps.len().saturating_sub(shape.len()));
    result.extend_from_slice(shape);
    for (extent, &count) in result.iter_mut().rev().zip(reps.iter().rev()) {
        *extent = E::times(*extent, count.into());
    }
    result
}

/// The length of diagonal `k` of a matrix.
pub fn diagonal<E: Extent>(rows: E, columns: E, k: isize) -> E {
    let (down, right) = (k.min(0).unsigned_abs(), k.max(0).unsigned_abs());
    rows.zip(columns, |rows, columns| {
        rows.saturating_sub(down).min(columns.saturating_sub(right))
    })
}

/// Checks that the axes that a product of `a` and `b` sums over are equally long.
pub fn contracted<E: Extent>(a: &[E], a_axis: usize, b: &[E], b_axis: usize) -> Result<()> {
    ensure!(
        a[a_axis].unify(b[b_axis]).is_some(),
        Shape,
        "cannot multiply {} by {}: axis {a_axis} of the first has length {} and axis {b_axis} of \
         the second {}. Check whether an operand should be transposed.",
        Tuple(a),
        Tuple(b),
        a[a_axis],
        b[b_axis]
    );
    Ok(())
}

/// The shape of NumPy's `matmul`: stacks of matrices broadcast, and a vector loses its axis.
pub fn matmul<E: Extent>(a: &[E], b: &[E]) -> Result<Dims<E>> {
    ensure!(
        !a.is_empty() && !b.is_empty(),
        Shape,
        "an operand has no axes; scale with `*` instead"
    );
    let (a_stack, b_stack) = (a.len().saturating_sub(2), b.len().saturating_sub(2));
    contracted(a, a.len() - 1, b, b_stack)?;
    let mut shape = broadcast(&a[..a_stack], &b[..b_stack])?;
    shape.extend_from_slice(&a[a_stack..a.len() - 1]);
    shape.extend_from_slice(&b[b_stack + 1..]);
    Ok(shape)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Dim;

    fn dims(extents: &[i64]) -> Dims<Dim> {
        extents
            .iter()
            .map(|&extent| Dim(extent.try_into().ok()))
            .collect()
    }

    #[test]
    fn broadcasting_learns_what_it_can_of_unknown_extents() {
        let shape = broadcast(&dims(&[-1, -1, 1, 0]), &dims(&[1, 5, -1, 1])).unwrap();
        assert_eq!(shape, dims(&[-1, 5, -1, 0]));
    }

    #[test]
    fn a_broadcast_error_gives_the_way_out() {
        let message = broadcast(&[4usize, 3], &[4]).unwrap_err().to_string();
        assert!(
            message.contains("(4, 3) with (4,)") && message.contains("to (4, 1)"),
            "{message}"
        );
    }

    #[test]
    fn reshaping_infers_one_extent() {
        assert_eq!(*reshaped(&[4usize, 6], &[Some(3), None]).unwrap(), [3, 8]);
        assert_eq!(
            reshaped(&dims(&[-1, 6]), &[Some(3.into()), None]).unwrap(),
            dims(&[3, -1])
        );
        assert!(reshaped(&[0usize, 6], &[Some(0), None]).is_err());
        assert!(reshaped(&[4usize, 6], &[None, None]).is_err());
    }
}
