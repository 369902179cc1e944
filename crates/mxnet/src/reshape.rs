//! MXNet's reshape codes.

use ndweave_array::Array;
use ndweave_layout::{Dims, Extent, Result, Tuple, error, rules};

/// A view of `array` in the shape that `codes` describe, read from the right if `reverse`.
///
/// A positive code is an extent. 0 copies an extent, -1 takes what is left over, -2 copies all
/// remaining extents, -3 merges two, and -4 splits one into the next two codes.
pub fn reshape(array: &Array, codes: &[isize], reverse: bool) -> Result<Array> {
    let shape = resolve(array.shape(), codes, reverse).map_err(|error| error.named("reshape"))?;
    match array.is_sparse() {
        true => ndweave_array::sparse::fall_back("reshape", array)?.reshape(&shape),
        false => array.reshape(&shape),
    }
}

pub(crate) fn resolve<E: Extent>(shape: &[E], codes: &[isize], reverse: bool) -> Result<Dims<E>> {
    let decoded = decode(shape, codes, reverse).ok_or_else(|| {
        let (codes, shape) = (Tuple(codes), Tuple(shape));
        error!(
            Shape,
            "the codes {codes} do not fit the shape {shape}: 0 and -4 use up one axis and -3 two, \
                       and the two extents after -4 must multiply to the one that it splits"
        )
    });
    let result = decoded.clone().and_then(|to| rules::reshaped(shape, &to));
    if rules::size(shape).known() != Some(0) {
        return result;
    }
    let literal: Option<Dims<E>> = codes
        .iter()
        .map(|&code| Some(usize::try_from(code).ok()?.into()))
        .collect();
    if let Ok(copied) = result {
        // An unknown extent decides whether these codes copy extents or stand for themselves.
        let unknown = copied.iter().find(|extent| extent.known().is_none());
        return Ok(match (unknown, literal) {
            (Some(&unknown), Some(literal)) if rules::size(&copied).known().is_none() => {
                let common = |(&a, b): (&E, E)| if a == b { a } else { unknown };
                copied.iter().zip(literal).map(common).collect()
            }
            _ => copied,
        });
    }
    // MXNet had no empty arrays, so here the codes are free to mean what a user would expect.
    if let Ok(to) = decoded {
        let nonzero = |extent: E| {
            if extent.known() == Some(0) {
                1.into()
            } else {
                extent
            }
        };
        let filled: Dims<_> = to.iter().map(|extent| extent.map(nonzero)).collect();
        if let Ok(full) = rules::reshaped(
            &shape.iter().copied().map(nonzero).collect::<Dims<_>>(),
            &filled,
        ) && to.contains(&Some(0.into()))
        {
            return Ok(to
                .iter()
                .zip(full)
                .map(|(given, inferred)| given.unwrap_or(inferred))
                .collect());
        }
    }
    literal.map_or(result, |to| {
        rules::reshaped(shape, &to.into_iter().map(Some).collect::<Dims<_>>())
    })
}

/// The extents, with `None` for the one to infer.
fn decode<E: Extent>(shape: &[E], codes: &[isize], reverse: bool) -> Option<Dims<Option<E>>> {
    let (mut shape, mut codes) = (Dims::from_slice(shape), Dims::from_slice(codes));
    if reverse {
        shape.reverse();
        codes.reverse();
    }
    let given = |code: isize| usize::try_from(code).ok().map(E::from);
    let (mut extents, mut codes, mut result) = (shape.into_iter(), codes.into_iter(), Dims::new());
    while let Some(code) = codes.next() {
        match code {
            0 => result.push(Some(extents.next()?)),
            -2 => result.extend(extents.by_ref().map(Some)),
            -3 => result.push(Some(extents.next()?.times(extents.next()?))),
            -4 => {
                let parts = [
                    codes.next().filter(|&code| code >= -1)?,
                    codes.next().filter(|&code| code >= -1)?,
                ];
                result.extend(
                    rules::reshaped(&[extents.next()?], &parts.map(given))
                        .ok()?
                        .into_iter()
                        .map(Some),
                );
            }
            -1 | 1.. => {
                extents.next();
                result.push(given(code));
            }
            _ => return None,
        }
    }
    if reverse {
        result.reverse();
    }
    Some(result)
}
