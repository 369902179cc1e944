//! The routines on the parts of sparse arrays.

use std::ptr::null_mut;

use ndweave_layout::{DType, Result};

use super::tensor::{DeviceArray, KernelInput, evaluate};
use super::{scan, sort};
use crate::driver::LaunchGrid;
use crate::job::{Args, Job, Template, c_type};

const SPARSE: Template = Template {
    name: "sparse",
    text: include_str!("sparse.cu"),
    kernels: &[c"sparse"],
};
const WARP: usize = 32;

/// # Safety
///
/// The arguments are those that the kernel under these definitions needs.
unsafe fn launch(job: &Job, definitions: String, threads: usize, args: &Args) -> Result<()> {
    let module = job.module(definitions, &SPARSE)?;
    // SAFETY: each caller fills `args` in the order of the struct that its definitions select in
    // `sparse.cu`, with arrays of the sizes that it states there.
    unsafe { job.launch((module, 0), LaunchGrid::of_threads(threads), args) }
}

/// Keys in order, and where each came from.
unsafe fn ordered(job: &Job, keys: &DeviceArray) -> Result<[DeviceArray; 2]> {
    let new = || DeviceArray::new(job, &[keys.size()], DType::I64);
    let [sorted, order] = [new()?, new()?];
    let keys = keys.view(&sorted.shape, &[1]);
    // SAFETY: the keys are dense `int64`, and the results are new.
    unsafe { sort::run(job, &keys, [Some(&sorted), Some(&order)], false)? };
    Ok([sorted, order])
}

/// # Safety
///
/// The contract of `Sparse::Search`. The output may be the values themselves.
pub unsafe fn search(
    job: &Job,
    sorted: &DeviceArray,
    values: &DeviceArray,
    output: &DeviceArray,
) -> Result<()> {
    let mut args = Args::default();
    args.address(output.address)
        .address(sorted.address)
        .address(values.address);
    args.size(sorted.size()).size(output.size());
    // SAFETY: `validate` checked that all three are dense `int64`, with an output for each value,
    // and the kernel searches only within `sorted`.
    unsafe { launch(job, "#define SEARCH\n".into(), output.size(), &args) }
}

/// # Safety
///
/// The contract of `Sparse::Distinct`.
pub unsafe fn distinct(job: &Job, keys: &DeviceArray, outputs: &[DeviceArray]) -> Result<()> {
    let (count, mut args) = (keys.size(), Args::default());
    let rises = DeviceArray::new(job, &[count], DType::I64)?;
    let part = |whole: &DeviceArray, first: isize, length: usize| {
        let mut part = whole.view(&[length], &[1]);
        part.address = whole.at(first);
        part
    };
    // SAFETY: the parts lie in their arrays, and the kernel keeps within the distinct keys' room.
    unsafe {
        let [sorted, order] = ordered(job, keys)?;
        evaluate(
            job,
            &[KernelInput::position(&[0])],
            &part(&rises, 0, 1),
            |x| x[0],
        )?;
        if count > 1 {
            let [before, after] = [0, 1].map(|first| part(&sorted, first, count - 1));
            let (pairs, to) = (
                [(&before).into(), (&after).into()],
                part(&rises, 1, count - 1),
            );
            evaluate(job, &pairs, &to, |x| x[0].lt(x[1]).cast(DType::I64))?;
        }
        scan::cumulative(job, &rises, &rises, false)?;
        for array in outputs.iter().chain([&sorted, &order, &rises]) {
            args.address(array.address);
        }
        args.size(count).size(outputs[1].size());
        launch(job, "#define DISTINCT\n".into(), count, &args)
    }
}

/// The transpose is had by sorting the columns, so its sums come in order too.
///
/// # Safety
///
/// The contract of `Sparse::Product`.
pub unsafe fn product(
    job: &Job,
    inputs: &[DeviceArray],
    output: &DeviceArray,
    transposed: bool,
) -> Result<()> {
    let [starts, columns, values, dense] = [0, 1, 2, 3].map(|nth| &inputs[nth]);
    let (rows, width, stored) = (output.shape[0], output.shape[1], values.size());
    let lanes = width.next_power_of_two().min(WARP);
    let tiles = width.div_ceil(lanes);
    let run = |[starts, columns]: [&DeviceArray; 2], order: *mut u8| {
        let mut args = Args::default();
        for array in [output, starts, columns, values, dense] {
            args.address(array.address);
        }
        args.address(order)
            .extent(tiles)
            .size(rows)
            .size(width)
            .size(lanes)
            .size(stored);
        let (ty, transposed) = (c_type(output.dtype), u8::from(transposed));
        let definitions = format!("typedef {ty} T;\n#define TRANSPOSED {transposed}\n");
        // SAFETY: those are the struct's fields, and the indices have been checked.
        unsafe { launch(job, definitions, rows * tiles * WARP, &args) }
    };
    // With no values, either kernel reads nothing but any starts, and writes zeros.
    if !transposed || stored == 0 {
        return run([starts, columns], null_mut());
    }
    let owners = DeviceArray::new(job, &[stored], DType::I64)?;
    // SAFETY: the parts are dense. A value's row, counted from 1, is how many rows start by then.
    unsafe {
        let [sorted, order] = ordered(job, columns)?;
        evaluate(job, &[KernelInput::position(&[1])], &owners, |x| x[0] + 1.0)?;
        search(job, starts, &owners, &owners)?;
        run([&sorted, &owners], order.address)
    }
}
