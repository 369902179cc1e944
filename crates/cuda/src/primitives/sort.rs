//! Sorting and top-k.

use std::ptr::null_mut;

use ndweave_layout::Result;

use super::tensor::DeviceArray;
use crate::driver::LaunchGrid;
use crate::job::{Args, DeviceScratch, Job, Template, c_type, index_types, is_wide};
use crate::space::Space;

const SORT: Template = Template {
    name: "sort",
    text: include_str!("sort.cu"),
    kernels: &[c"sort_tiles", c"merge"],
};
/// The entries that a block sorts in shared memory.
const TILE: usize = 1024;

/// The outputs are for the values and for their positions.
///
/// # Safety
///
/// The contract of `Primitive::Sort`.
pub unsafe fn run(
    job: &Job,
    input: &DeviceArray,
    outputs: [Option<&DeviceArray>; 2],
    descending: bool,
) -> Result<()> {
    let last = input.shape.len() - 1;
    let operands = [Some(input), outputs[0], outputs[1]].map(|it| it.unwrap_or(input));
    let space = Space::of(&input.shape[..last], &operands.map(|it| &it.strides[..]));
    let (lines, length) = (space.size(), input.shape[last]);
    let kept = operands
        .iter()
        .map(|it| it.shape[last])
        .fold(length, usize::min);
    // Padded to whole runs, a line is at most twice as long.
    let (is_wide, size) = (is_wide(2 * input.size()), input.dtype.size());
    let definitions = format!(
        "{}typedef {} T;\ntypedef u{} Key;\n#define RANK {}\n",
        index_types(is_wide),
        c_type(input.dtype),
        8 * size,
        space.rank()
    );
    let module = job.module(definitions, &SORT)?;
    let entry_bytes = if is_wide || size == 8 { 16 } else { 8 };
    let runs_of = |width: usize| [length.div_ceil(width), width.min(kept)];

    // A pass reads runs of `width`, unless it is the first, and leaves runs of `sorted`.
    let (mut width, mut source) = (length.next_power_of_two().min(TILE), None::<DeviceScratch>);
    loop {
        let sorted = if source.is_some() { 2 * width } else { width };
        let bytes = lines * runs_of(sorted).iter().product::<usize>() * entry_bytes;
        let target = (sorted < length).then(|| job.scratch(bytes)).transpose()?;
        let ([runs, held], mut args) = (runs_of(width), Args::default());
        args.address(input.address);
        let results = outputs.map(|it| it.map(|it| it.address));
        let passes = [&source, &target].map(|it| it.as_ref().map(DeviceScratch::address));
        for address in results.into_iter().chain(passes) {
            args.address(address.unwrap_or(null_mut()));
        }
        args.size(lines)
            .size(length)
            .size(kept)
            .word(descending.into());
        args.size(width).extent(runs).extent(held);
        space.push_to(args.strides(operands.map(|it| it.strides[last])));
        let (nth, grid) = match source {
            None => (
                0,
                LaunchGrid::of_blocks((lines * runs).div_ceil(TILE / width)),
            ),
            Some(_) => (1, LaunchGrid::of_threads(lines * runs * held)),
        };
        // SAFETY: those are the struct's fields, and the target has room for each run's entries.
        unsafe { job.launch((module, nth), grid, &args)? };
        if target.is_none() {
            return Ok(());
        }
        (width, source) = (sorted, target);
    }
}
