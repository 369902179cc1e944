//! Primitives that walk along one axis: cumulative sums and products, argmax and argmin.

use ndweave_kernel::{RawOperand, Threads};
use ndweave_layout::{DType, bf16, f16};

use super::Line;
use crate::SimdLevel;
use crate::grid::share;
use crate::simd::{Isa, LANES, for_level, keep_loop, vectorized};
use crate::wide::Wide;

/// Neighbouring lines that are walked together when each on its own would stride through memory.
const BUNDLE: usize = 256;

/// Calls `body` with bundles of lines: the first of the input's and of the output's, how many there
/// are, and the distance between the output's. The input's are adjacent.
fn for_each_bundle<A, B>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threads: &dyn Threads,
    body: &(dyn Fn(Line<A>, Line<B>, usize, isize) + Sync),
) {
    let (lines, last) = (Line::<A>::count(input), input.shape.len() - 1);
    if lines == 1 {
        return body(Line::new(input, 0), Line::new(output, 0), 1, 0);
    }
    let side = input.shape[..last].iter().rposition(|&extent| extent > 1);
    let side = side.filter(|&axis| input.strides[axis] == 1 && input.strides[last] != 1);
    let (width, spacing) = side.map_or((1, 0), |axis| (input.shape[axis], output.strides[axis]));
    let per_group = width.div_ceil(BUNDLE);
    let cost = lines.saturating_mul(input.shape[last]).saturating_mul(8);
    share(lines / width * per_group, cost, threads, &|bundles| {
        for bundle in bundles {
            let start = bundle % per_group * BUNDLE;
            let line = bundle / per_group * width + start;
            body(
                Line::new(input, line),
                Line::new(output, line),
                BUNDLE.min(width - start),
                spacing,
            );
        }
    });
}

pub(super) unsafe fn cumulative<T: Wide>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    neutral: T::Total,
    combine: impl Fn(T::Total, T::Total) -> T::Total + Sync,
    threads: &dyn Threads,
) {
    // SAFETY: the lines are the operands' own, and each is written by one thread.
    for_each_bundle::<T, T>(input, output, threads, &|from, to, count, spacing| unsafe {
        if count == 1 {
            let mut total = neutral;
            for position in 0..from.length {
                total = combine(total, (*from.at(position)).to_total());
                *to.at(position) = T::from_total(total);
            }
            return;
        }
        let mut totals = [neutral; BUNDLE];
        for position in 0..from.length {
            for (line, total) in totals[..count].iter_mut().enumerate() {
                *total = combine(*total, (*from.at(position).add(line)).to_total());
                *to.at(position).offset(line as isize * spacing) = T::from_total(*total);
            }
        }
    });
}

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
    let search = for_level!(level, searcher::<T>(greatest));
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
