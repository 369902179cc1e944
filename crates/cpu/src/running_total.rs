//! Running sums, products and extremes along an axis, for primitives and for the stages of row fusion.

use ndweave_kernel::{Launch, Place, RawOperand, Reduce, Threads};
use ndweave_layout::{Complex, DType, dense_strides};

use crate::lines::{BUNDLE, for_each_bundle};
use crate::wide::{Wide, with_wide_type};

/// # Safety
///
/// The launch meets the contract of `Executable::launch`, with one input in memory and one output, both
/// of the wide `dtype`.
pub(crate) unsafe fn launch(
    launch: &Launch<'_>,
    (op, dtype): (Reduce, DType),
    threads: &dyn Threads,
) {
    let (shape, dense) = (launch.shape, dense_strides(launch.shape));
    let places = [launch.inputs[0].place(), Some(launch.outputs[0])];
    let [input, output] = places.map(|place| {
        let Place { address, strides } = place.expect("a running total reads memory");
        let strides = strides.unwrap_or(&dense);
        RawOperand {
            address,
            dtype,
            shape,
            strides,
        }
    });
    // SAFETY: both lie over the launch's shape, in this dtype, and are clear of each other or the same.
    unsafe { run(&input, &output, op, threads) }
}

/// # Safety
///
/// The operands are as `Primitive::Cumulative` states, except that they may be the same elements.
pub(crate) unsafe fn run(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    op: Reduce,
    threads: &dyn Threads,
) {
    // SAFETY: `T` is the operands' type, and the caller answers for the rest.
    with_wide_type!(input.dtype, T => unsafe {
        match op {
            Reduce::Sum => cumulative::<T>(input, output, Wide::ZERO, Wide::plus, threads),
            Reduce::Product => cumulative::<T>(input, output, Wide::ONE, Wide::times, threads),
            Reduce::Max | Reduce::Min => running_extreme::<T>(input, output, op == Reduce::Max, threads),
        }
    }, _ => unreachable!("a running total has a wide dtype"))
}

/// # Safety
///
/// The operands are as `Primitive::Cumulative` states and of `T`, except that they may be the same.
unsafe fn cumulative<T: Wide>(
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

/// # Safety
///
/// The contract of `Primitive::ComplexProducts`.
pub(crate) unsafe fn complex_products(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threads: &dyn Threads,
) {
    unsafe fn of<T: Wide<Total = f64>>(
        input: &RawOperand<'_>,
        output: &RawOperand<'_>,
        threads: &dyn Threads,
    ) {
        for_each_bundle::<[T; 2], [T; 2]>(input, output, threads, &|from, to, count, spacing| {
            for line in 0..count {
                // Multiplying by an initial 1 would put NaN beside an infinite part.
                let mut product = None;
                for position in 0..from.length {
                    // SAFETY: the bundle's lines are the operands' own, and this thread's alone.
                    unsafe {
                        let [re, im] = (*from.at(position).add(line)).map(T::to_total);
                        let factor = Complex::new(re, im);
                        let next = *product.insert(product.map_or(factor, |it| it * factor));
                        *to.at(position).offset(line as isize * spacing) =
                            [next.re, next.im].map(T::from_total);
                    }
                }
            }
        });
    }
    // SAFETY: the caller gives operands of one complex dtype, whose parts are of the type chosen.
    unsafe {
        match input.dtype {
            DType::C64 => of::<f32>(input, output, threads),
            _ => of::<f64>(input, output, threads),
        }
    }
}

/// # Safety
///
/// The contract of `Primitive::RunningExtreme`, and `T` is the operands' type.
unsafe fn running_extreme<T: Wide>(
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    greatest: bool,
    threads: &dyn Threads,
) {
    let start = if greatest { T::LEAST } else { T::GREATEST };
    // A new extreme is rare, so the usual case is one comparison that the processor can predict.
    let extreme = move |so_far: T::Total, value: T::Total| match greatest {
        true if value < so_far => so_far,
        false if value > so_far => so_far,
        _ => tie_or_better(so_far, value),
    };
    #[cold]
    fn tie_or_better<T: Wide>(so_far: T, value: T) -> T {
        if so_far.is_nan() { so_far } else { value }
    }
    // SAFETY: the operands are those of a running total.
    unsafe { cumulative::<T>(input, output, start.to_total(), extreme, threads) }
}
