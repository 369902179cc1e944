//! The position of the greatest or the least value along an axis.

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::{DType, bf16, f16};

use super::map_parts;
use crate::SimdLevel;
use crate::grid::part;
use crate::lines::{BUNDLE, Line, for_each_bundle};
use crate::simd::{Isa, LANES, for_level, keep_loop, vectorized};

pub(super) unsafe fn arg_extreme(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    greatest: bool,
    level: SimdLevel,
    threads: &dyn Threads,
) {
    let run = match input.dtype {
        DType::Bool | DType::U8 => arg_extreme_of::<u8>,
        DType::I8 => arg_extreme_of::<i8>,
        DType::I16 => arg_extreme_of::<i16>,
        DType::I32 => arg_extreme_of::<i32>,
        DType::I64 => arg_extreme_of::<i64>,
        DType::U16 => arg_extreme_of::<u16>,
        DType::U32 => arg_extreme_of::<u32>,
        DType::U64 => arg_extreme_of::<u64>,
        DType::F16 => arg_extreme_of::<f16>,
        DType::BF16 => arg_extreme_of::<bf16>,
        DType::F32 => arg_extreme_of::<f32>,
        DType::F64 => arg_extreme_of::<f64>,
        other => unreachable!("{other} has no search for its extremes"),
    };
    // SAFETY: `run` was chosen for the input's dtype. `validate` checked that the input's lines are
    // not empty, and that the output has one `int64` of its own for each.
    unsafe { run(input, output, greatest, level, threads) }
}

unsafe fn arg_extreme_of<T: Copy + Default + PartialOrd>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    greatest: bool,
    level: SimdLevel,
    threads: &dyn Threads,
) {
    /// Elements in a piece of a single line that is worth a thread.
    const LEAST_PER_PIECE: usize = 64 << 10;
    let search = for_level!(level, searcher::<T>(greatest));
    let whole = Line::<T>::new(input, 0);
    let pieces = (whole.length / LEAST_PER_PIECE).min(2 * threads.count());
    if Line::<T>::count(input) == 1 && pieces > 1 {
        let best_of = |from: Line<T>| {
            let mut position = 0;
            // SAFETY: each line below is a part of the input's, or the vector of the pieces' values.
            unsafe {
                search(&Search {
                    from,
                    to: &mut position,
                    count: 1,
                    spacing: 0,
                })
            };
            position as usize
        };
        let positions = map_parts(pieces, threads, &|nth| {
            let range = part(whole.length, pieces, nth);
            range.start
                + best_of(Line {
                    first: whole.at(range.start),
                    length: range.len(),
                    ..whole
                })
        });
        // SAFETY: the positions are within the line, and the output is one `int64`.
        unsafe {
            let mut values: Vec<T> = positions.iter().map(|&at| *whole.at(at)).collect();
            let piece = best_of(Line {
                first: values.as_mut_ptr(),
                stride: 1,
                length: pieces,
            });
            return output.address.cast::<i64>().write(positions[piece] as i64);
        }
    }
    // SAFETY: the lines are the operands' own, and each is written by one thread.
    for_each_bundle::<T, i64>(input, output, threads, &|from, to, count, spacing| unsafe {
        search(&Search {
            from,
            to: to.first,
            count,
            spacing,
        });
    });
}

struct Search<T> {
    from: Line<T>,
    to: *mut i64,
    count: usize,
    spacing: isize,
}

fn searcher<S: Isa, T: Copy + Default + PartialOrd>(greatest: bool) -> unsafe fn(&Search<T>) {
    match greatest {
        true => vectorized!(S, |_, job: &Search<T>| search(job, |a, b| a > b)),
        false => vectorized!(S, |_, job: &Search<T>| search(job, |a, b| a < b)),
    }
}

#[inline(always)]
unsafe fn search<T: Copy + Default + PartialOrd>(
    Search {
        from,
        to,
        count,
        spacing,
    }: &Search<T>,
    is_better: impl Fn(T, T) -> bool,
) {
    let is_nan = |value: T| value.partial_cmp(&value).is_none();
    let beats = |value: T, best: T| is_better(value, best) | (is_nan(value) & !is_nan(best));
    // SAFETY: `from` and the `count - 1` lines beside it are valid, as is an output for each.
    unsafe {
        if *count == 1 {
            let position = match from.stride {
                1 => search_run(
                    std::slice::from_raw_parts(from.first, from.length),
                    &is_better,
                ),
                _ => {
                    (1..from.length).fold(0, |best, at| match beats(*from.at(at), *from.at(best)) {
                        true => at,
                        false => best,
                    })
                }
            };
            return to.write(position as i64);
        }
        let (mut best, mut positions) = ([T::default(); BUNDLE], [0; BUNDLE]);
        best[..*count].copy_from_slice(std::slice::from_raw_parts(from.first, *count));
        for at in 1..from.length {
            let values = std::slice::from_raw_parts(from.at(at), *count);
            for ((best, position), &value) in best.iter_mut().zip(&mut positions).zip(values) {
                let is_new = beats(value, *best);
                *best = if is_new { value } else { *best };
                *position = if is_new { at as i64 } else { *position };
            }
        }
        for (line, &position) in positions[..*count].iter().enumerate() {
            to.offset(line as isize * spacing).write(position);
        }
    }
}

/// The position of the first NaN, or else of the first best value.
///
/// Keeping positions would take most of a loop's time. So it finds the best value in each block, and
/// then goes back to the best block, which is short, for the position.
#[inline(always)]
fn search_run<T: Copy + PartialOrd>(values: &[T], is_better: impl Fn(T, T) -> bool) -> usize {
    const BLOCK: usize = 1024;
    let is_nan = |value: T| value.partial_cmp(&value).is_none();
    let better = |a: T, b: T| if is_better(a, b) { a } else { b };
    let (mut best, mut start) = (values[0], 0);
    for (nth, block) in values.chunks(BLOCK).enumerate() {
        let (groups, rest) = block.as_chunks::<LANES>();
        // A lane of `nans` keeps any NaN that passes through it.
        let (mut bests, mut nans) = ([block[0]; LANES], [block[0]; LANES]);
        for group in groups {
            for lane in 0..LANES {
                bests[lane] = better(group[lane], bests[lane]);
                nans[lane] = if is_nan(group[lane]) {
                    group[lane]
                } else {
                    nans[lane]
                };
            }
            keep_loop();
        }
        let (bests, nans) = std::hint::black_box((bests, nans));
        let has_nan = |values: &[T]| values.iter().fold(false, |any, &it| any | is_nan(it));
        if has_nan(&nans) | has_nan(rest) {
            return nth * BLOCK + first_where(block, is_nan);
        }
        let eight: [T; 8] = std::array::from_fn(|at| better(bests[at], bests[at + 8]));
        let four: [T; 4] = std::array::from_fn(|at| better(eight[at], eight[at + 4]));
        let own = better(better(four[0], four[2]), better(four[1], four[3]));
        let own = rest.iter().fold(own, |own, &it| better(it, own));
        if is_better(own, best) {
            (best, start) = (own, nth * BLOCK);
        }
    }
    start + first_where(&values[start..], |it| it == best)
}

/// The position of the first value that passes, of which there is one.
#[inline(always)]
fn first_where<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> usize {
    let fails = |group: &&[T; 8]| !group.iter().fold(false, |any, &it| any | passes(it));
    let start = 8 * values.as_chunks().0.iter().take_while(fails).count();
    start
        + values[start..]
            .iter()
            .take_while(|&&it| !passes(it))
            .count()
}
