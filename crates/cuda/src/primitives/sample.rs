//! Distributions that are sampled by rejection, and the check of their parameters.

use ndweave_kernel::{Bounds, Distribution};
use ndweave_layout::{Result, error};

use super::tensor::DeviceArray;
use crate::driver::LaunchGrid;
use crate::job::{Args, Job, Template};
use crate::space::Space;

const SAMPLE: Template = Template {
    name: "sample",
    text: include_str!("sample.cu"),
    kernels: &[c"sample"],
};

/// # Safety
///
/// The contract of `Primitive::Check`.
pub unsafe fn check(
    job: &Job,
    input: &DeviceArray,
    output: &DeviceArray,
    bounds: Bounds,
) -> Result<()> {
    let limits = [bounds.least, bounds.greatest].map(f64::to_bits);
    // SAFETY: `validate` checked that both are `float64` arrays of one shape that do not overlap.
    unsafe {
        match input.find(job, limits, |x, [low, high]| {
            x.is_nan() | x.lt(low) | x.gt(high)
        })? {
            Some(bits) => Err(error!(
                Value,
                "{}, not {:?}",
                bounds.requirement,
                f64::from_bits(bits)
            )),
            None => input.copy_to(job, output),
        }
    }
}

/// # Safety
///
/// The contract of `Primitive::Sample`.
pub unsafe fn run(
    job: &Job,
    parameters: &DeviceArray,
    output: &DeviceArray,
    distribution: Distribution,
    (first, key): (u64, u32),
) -> Result<()> {
    let (space, mut args) = (
        Space::of(&parameters.shape, &[&parameters.strides]),
        Args::default(),
    );
    let name = format!("{distribution:?}").to_lowercase();
    let definitions = format!("#define RANK {}\n#define DRAW draw_{name}\n", space.rank());
    let module = job.module(definitions, &SAMPLE)?;
    args.address(output.address).address(parameters.address);
    space.push_to(args.word(first).word(key.into()).size(output.size()));
    // SAFETY: `validate` checked that the output is dense `float64`, in the parameters' shape, and
    // those are the struct's fields.
    unsafe { job.launch((module, 0), LaunchGrid::of_threads(output.size()), &args) }
}
