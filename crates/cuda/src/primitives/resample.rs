//! Resampling images and its adjoint, one axis at a time.

use ndweave_kernel::Resampling;
use ndweave_layout::Result;

use super::tensor::DeviceArray;
use crate::driver::LaunchGrid;
use crate::job::{Args, Job, Template, c_type, index_types, is_wide};

const RESAMPLE: Template = Template {
    name: "resample",
    text: include_str!("resample.cu"),
    kernels: &[c"resample"],
};

/// # Safety
///
/// The contract of `Primitive::Resample`.
pub unsafe fn run(
    job: &Job,
    input: &DeviceArray,
    output: &DeviceArray,
    resampling: Resampling,
    adjoint: bool,
) -> Result<()> {
    // The CPU's order, which takes the rows first and undoes them last.
    let axes = if adjoint { [3, 2] } else { [2, 3] };
    let mut shape = input.shape.clone();
    shape[axes[0]] = output.shape[axes[0]];
    let halfway = DeviceArray::new(job, &shape, input.dtype)?;
    let definitions = format!(
        "{}typedef {} T;\n#define ADJOINT {adjoint}\n#define {}\n",
        index_types(
            [input, &halfway, output]
                .iter()
                .any(|it| is_wide(it.size()))
        ),
        c_type(input.dtype),
        format!("{resampling:?}").to_uppercase()
    );
    let module = job.module(definitions, &RESAMPLE)?;
    for (axis, [from, to]) in axes
        .into_iter()
        .zip([[input, &halfway], [&halfway, output]])
    {
        let ([old, new], mut args) = (
            if adjoint { [to, from] } else { [from, to] },
            Args::default(),
        );
        args.address(to.address).address(from.address);
        args.extent(to.shape[axis])
            .extent(to.shape[axis + 1..].iter().product());
        args.size(old.shape[axis])
            .size(new.shape[axis])
            .size(to.size());
        // SAFETY: both are dense, and differ only along that axis.
        unsafe { job.launch((module, 0), LaunchGrid::of_threads(to.size()), &args)? };
    }
    Ok(())
}
