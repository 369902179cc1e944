//! Counting values in bins. They are converted a tile at a time, so that a narrow array needs no wide copy.

use ndweave_kernel::{Op, RawOperand, Threads};
use ndweave_layout::{DType, Result};
use smallvec::SmallVec;

use super::elements;
use super::micro::{Address, Shares};
use super::search::Searcher;
use crate::SimdLevel;
use crate::grid::{part, share};
use crate::tile::{TileArgs, TileFn, TileSource, cast, instruction};

const TILE: usize = 1024;
/// The least values in a share, which has totals of its own.
const LEAST_PER_SHARE: usize = 32 << 10;
const MOST_SHARES: usize = 16;

/// Adds a tile's weights, or else ones, to the totals.
type AddTile<'a, T> = &'a (dyn Fn(&[T], Option<&[f64]>, &mut [f64]) + Sync);

#[inline(always)]
fn add(totals: &mut [f64], bin: usize, weights: Option<&[f64]>, at: usize) {
    if let Some(total) = totals.get_mut(bin) {
        *total += weights.map_or(1.0, |weights| weights[at]);
    }
}

/// # Safety
///
/// The contract of `Primitive::Bincount`.
pub(super) unsafe fn bincount(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    let add_tile = |bins: &[i64], weights: Option<&[f64]>, totals: &mut [f64]| {
        for (at, &bin) in bins.iter().enumerate() {
            add(
                totals,
                usize::try_from(bin).unwrap_or(usize::MAX),
                weights,
                at,
            );
        }
    };
    // SAFETY: these are the primitive's operands, and `int64` is read as `i64`.
    unsafe { tally(inputs, output, (DType::I64, level), threads, &add_tile) }
}

/// # Safety
///
/// The contract of `Primitive::Histogram`.
pub(super) unsafe fn histogram(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    level: SimdLevel,
    threads: &dyn Threads,
) -> Result<()> {
    let (inputs, edges) = inputs.split_at(inputs.len() - 1);
    // SAFETY: `validate` checked that the edges are dense `float64`.
    let edges = unsafe { elements::<f64>(&edges[0]) };
    let (last, left_edges) = (edges[edges.len() - 1], &edges[..edges.len() - 1]);
    let searcher = Searcher::new(left_edges, inputs[0].shape.iter().product());
    let add_tile = |values: &[f64], weights: Option<&[f64]>, totals: &mut [f64]| {
        searcher.search_each(
            values,
            |value, edge| value >= edge,
            |at, passed| {
                if values[at] <= last {
                    add(totals, passed.wrapping_sub(1), weights, at);
                }
            },
        );
    };
    // SAFETY: without the edges, the operands are those of a bincount, and `float64` is read as `f64`.
    unsafe { tally(inputs, output, (DType::F64, level), threads, &add_tile) }
}

/// The shares follow from the sizes alone, and are added in order.
///
/// # Safety
///
/// The operands are as `Primitive::Bincount` states, and `T` is the type of the 8-byte `dtype`.
unsafe fn tally<T>(
    inputs: &[RawOperand<'_>],
    output: &RawOperand<'_>,
    (dtype, level): (DType, SimdLevel),
    threads: &dyn Threads,
    add_tile: AddTile<'_, T>,
) -> Result<()> {
    let (values, bins) = (&inputs[0], output.shape[0]);
    let size: usize = values.shape.iter().product();
    // SAFETY: `validate` checked that any weights are dense `float64`.
    let weights = inputs.get(1).map(|it| unsafe { elements::<f64>(it) });
    let (mut casts, mut from) = (SmallVec::<[TileFn; 3]>::new(), values.dtype);
    while from != dtype {
        let to = cast::route(from, dtype);
        casts.push(
            instruction(Op::Cast(0), from, to, level).expect("each step of a route has a cast"),
        );
        from = to;
    }
    let count = (size / LEAST_PER_SHARE.max(bins.saturating_mul(8))).clamp(1, MOST_SHARES);
    let shares = Shares::new(Address::<f64>::of(output), bins, count)?;
    share(count, size.saturating_mul(16), threads, &|range| {
        let mut tiles = [[0u64; TILE]; 2];
        for nth in range {
            // SAFETY: each share has `bins` totals, and is given to one thread.
            let totals = unsafe { std::slice::from_raw_parts_mut(shares.of(nth).0, bins) };
            totals.fill(0.0);
            let own = part(size, count, nth);
            for start in own.clone().step_by(TILE) {
                let length = TILE.min(own.end - start);
                let mut address = values.address.wrapping_add(start * values.dtype.size());
                // SAFETY: the values are dense and have these elements. Each cast goes to the tile that
                // it does not read, which has room for them in any dtype. The last gives `T`.
                let tile = unsafe {
                    for (step, convert) in casts.iter().enumerate() {
                        let (sources, target) = (
                            [TileSource::tile(address); 3],
                            tiles[step % 2].as_mut_ptr().cast(),
                        );
                        convert(&TileArgs {
                            target,
                            sources,
                            length,
                        });
                        address = target;
                    }
                    std::slice::from_raw_parts(address.cast::<T>(), length)
                };
                add_tile(tile, weights.map(|it| &it[start..start + length]), totals);
            }
        }
    });
    // SAFETY: every share has been written, and the output is this primitive's.
    unsafe { shares.total(threads) };
    Ok(())
}
