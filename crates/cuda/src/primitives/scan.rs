//! Primitives that walk along one axis: cumulative sums and products, argmax and argmin, and
//! nonzero.

use std::ptr::null_mut;

use ndweave_kernel::{Primitive, Reduce};
use ndweave_layout::{DType, Result, Strides};

use super::tensor::{DeviceArray, KernelInput, NOWHERE, evaluate, reduce};
use crate::driver::LaunchGrid;
use crate::job::{Args, Job, Template, c_type, index_types, is_wide};
use crate::space::Space;

const SCAN: Template = Template {
    name: "scan",
    text: include_str!("scan.cu"),
    kernels: &[c"scan"],
};
const NONZERO: Template = Template {
    name: "nonzero",
    text: include_str!("nonzero.cu"),
    kernels: &[c"nonzero"],
};
const WARP: usize = 32;
/// With fewer threads, lines are cut into segments.
const ENOUGH_THREADS: usize = 256 << 10;

/// The output may be the input itself.
///
/// # Safety
///
/// The contract of `Primitive::Cumulative`.
pub unsafe fn cumulative(
    job: &Job,
    input: &DeviceArray,
    output: &DeviceArray,
    product: bool,
) -> Result<()> {
    let last = input.shape.len() - 1;
    let space = Space::of(&input.shape[..last], &[&input.strides, &output.strides]);
    let (lines, length) = (space.size(), input.shape[last]);
    // A warp shares a line, unless it is neighbouring lines that are neighbours in memory.
    let is_along = input.strides[last].abs() == 1 || lines < WARP;
    let team = if is_along && length >= WARP { WARP } else { 1 };
    let wanted = (ENOUGH_THREADS / (lines * team)).min(length / (16 * team));
    let segment = length
        .div_ceil(if wanted < 8 { 1 } else { wanted })
        .next_multiple_of(team);
    let segments = length.div_ceil(segment);
    let total = (Primitive::Cumulative { product }.accumulator(input.dtype)).unwrap_or(input.dtype);
    let (combine, neutral) = if product { ("times", 1) } else { ("plus", 0) };
    let definitions = format!(
        "{}typedef {} T;\ntypedef {} Total;\n#define RANK {}\n#define TEAM {team}\n\
         #define COMBINE {combine}\n#define NEUTRAL {neutral}\n",
        index_types(is_wide(input.size())),
        c_type(input.dtype),
        c_type(total),
        space.rank()
    );
    let module = job.module(definitions, &SCAN)?;
    let launch = |to: *mut u8, totals: *mut u8| {
        let mut args = Args::default();
        args.address(input.address).address(to).address(totals);
        args.extent(lines).size(length).size(segment).size(segments);
        space.push_to(args.strides([input, output].map(|it| it.strides[last])));
        // SAFETY: those are the struct's fields, and there is a total for each of several segments.
        unsafe {
            job.launch(
                (module, 0),
                LaunchGrid::of_threads(lines * segments * team),
                &args,
            )
        }
    };
    if segments == 1 {
        return launch(output.address, null_mut());
    }
    let totals = DeviceArray::new(job, &[lines, segments], total)?;
    launch(null_mut(), totals.address)?;
    // SAFETY: they are scratch of a wide dtype.
    unsafe { cumulative(job, &totals, &totals, product)? };
    launch(output.address, totals.address)
}

/// # Safety
///
/// The contract of `Primitive::Nonzero`.
pub unsafe fn nonzero(job: &Job, input: &DeviceArray, output: &DeviceArray) -> Result<()> {
    let (length, mut args) = (input.size(), Args::default());
    let (mask, counts) = (
        input.view(&[length], &[1]),
        DeviceArray::new(job, &[length], DType::I64)?,
    );
    let module = job.module(String::new(), &NONZERO)?;
    args.address(output.address).address(counts.address);
    args.size(output.size()).size(length);
    // SAFETY: both operands are dense, and the kernel keeps within the output's room.
    unsafe {
        evaluate(job, &[(&mask).into()], &counts, |x| x[0].cast(DType::I64))?;
        cumulative(job, &counts, &counts, false)?;
        job.launch((module, 0), LaunchGrid::of_threads(length), &args)
    }
}

/// Two reductions: the extreme value, which is NaN if any is, and the first position that has it.
///
/// # Safety
///
/// The contract of `Primitive::ArgExtreme`.
pub unsafe fn arg_extreme(
    job: &Job,
    input: &DeviceArray,
    output: &DeviceArray,
    greatest: bool,
) -> Result<()> {
    let (shape, wide) = (&input.shape, input.dtype.wide());
    let extremes = DeviceArray::new(job, &output.shape, wide)?;
    let along: Strides = (1..=shape.len())
        .map(|nth| (nth == shape.len()).into())
        .collect();
    let (how, spread) = (
        if greatest { Reduce::Max } else { Reduce::Min },
        extremes.spread(shape),
    );
    let sources = [
        input.into(),
        (&spread).into(),
        KernelInput::position(&along),
    ];
    // SAFETY: both results have the input's shape, but for its last axis.
    unsafe {
        reduce(job, shape, &sources[..1], (how, &extremes), |x| {
            x[0].cast(wide)
        })?;
        reduce(job, shape, &sources, (Reduce::Min, output), |x| {
            let value = x[0].cast(wide);
            (value.eq(x[1]) | value.is_nan()).select(x[2], NOWHERE)
        })
    }
}
