//! Gather, scatter and scatter-add: reading and writing through arrays of indices.
//!
//! Writes that meet in one element must come in order, which atomics would not give. So a scatter
//! sorts its indices first, and its sums have the CPU's bits.

use ndweave_kernel::{IndexMode, IndexedAxis};
use ndweave_layout::{DType, Dims, Result, index_error};

use super::sort;
use super::tensor::DeviceArray;
use crate::driver::LaunchGrid;
use crate::job::{Args, Job, Template, c_type, index_types, is_wide};
use crate::space::{Space, SpaceAxis, long_axes};

const GATHER: Template = Template {
    name: "index",
    text: include_str!("index.cu"),
    kernels: &[c"locate"],
};
const SCATTER: Template = Template {
    kernels: &[c"locate", c"place"],
    ..GATHER
};
// The operands of a walk: the target, the source, then the indices.
const TO: usize = 0;
const INDICES: usize = 2;

/// Arrays of indices, none of which is an error.
pub struct Picks<'a> {
    job: &'a Job,
    indices: &'a [DeviceArray],
    axes: &'a [IndexedAxis],
    mode: IndexMode,
}

/// A type that moves this many bytes.
fn bits_type(bytes: usize) -> String {
    match bytes {
        16 => "Pack<u32, 4>".into(),
        _ => format!("u{}", 8 * bytes),
    }
}

impl<'a> Picks<'a> {
    /// If an index can be out of range, this waits for the device to tell.
    ///
    /// # Safety
    ///
    /// The indices are valid arrays of `int64`.
    pub unsafe fn new(
        job: &'a Job,
        indices: &'a [DeviceArray],
        axes: &'a [IndexedAxis],
        mode: IndexMode,
    ) -> Result<Self> {
        for (indices, axis) in indices
            .iter()
            .zip(axes)
            .filter(|_| mode == IndexMode::Checked)
        {
            let limits = [(axis.extent as u64).wrapping_neg(), axis.extent as u64];
            // SAFETY: `find` only reads the array, which the caller gives as valid `int64`.
            let outsider =
                unsafe { indices.find(job, limits, |x, [low, end]| x.lt(low) | x.ge(end))? };
            if let Some(index) = outsider {
                return Err(index_error(index as i64, axis.axis, axis.extent));
            }
        }
        Ok(Self {
            job,
            indices,
            axes,
            mode,
        })
    }

    fn long_axes(&self, from: &DeviceArray, to: &DeviceArray) -> Dims<SpaceAxis> {
        let operands = [to, from].into_iter().chain(self.indices);
        let strides: Dims<_> = operands.map(|it| &it.strides[..]).collect();
        long_axes(&to.shape, &strides)
            .map(|(_, axis)| axis)
            .collect()
    }

    /// What both kinds of kernel need, for elements that are `unit` times as large as the arrays'.
    fn describe(
        &self,
        [from, to]: [&DeviceArray; 2],
        walk: &Space,
        unit: usize,
        ty: &str,
    ) -> (String, Args) {
        let definitions = format!(
            "{}typedef {ty} T;\n#define RANK {}\n#define PICKS {}\n#define {}\n",
            index_types(is_wide(to.size())),
            walk.rank(),
            self.axes.len(),
            format!("{:?}", self.mode).to_uppercase()
        );
        let mut args = Args::default();
        args.address(to.address).address(from.address);
        for (indices, axis) in self.indices.iter().zip(self.axes) {
            args.address(indices.address).size(axis.extent);
            args.strides([axis.stride / unit as isize]);
        }
        walk.push_to(args.size(walk.size()));
        (definitions, args)
    }

    /// # Safety
    ///
    /// The contract of `Primitive::Gather`.
    pub unsafe fn gather(&self, from: &DeviceArray, to: &DeviceArray) -> Result<()> {
        let mut walk = Space::merged(self.long_axes(from, to), INDICES + self.axes.len());
        let (size, last) = (to.dtype.size(), walk.rank() - 1);
        // Where whole rows move, a thread takes up to 16 bytes.
        let (arrays, indices) = walk.last().strides.split_at(INDICES);
        let moves_rows = arrays == [1, 1] && indices.iter().all(|&stride| stride == 0);
        let divides = |&unit: &usize| {
            let strides = walk.0[..last]
                .iter()
                .flat_map(|axis| &axis.strides[..INDICES]);
            let mut strides = strides.chain(self.axes.iter().map(|axis| &axis.stride));
            moves_rows
                && walk.last().extent.is_multiple_of(unit)
                && strides.all(|stride| stride % unit as isize == 0)
                && [from, to]
                    .iter()
                    .all(|it| it.address.addr().is_multiple_of(unit * size))
        };
        let unit = [16 / size, 8 / size].into_iter().find(divides).unwrap_or(1);
        walk.0[last].extent /= unit;
        for axis in &mut walk.0[..last] {
            (axis.strides[..INDICES].iter_mut()).for_each(|stride| *stride /= unit as isize);
        }
        let (definitions, args) = self.describe([from, to], &walk, unit, &bits_type(unit * size));
        let module = self.job.module(definitions + "#define GATHER\n", &GATHER)?;
        // SAFETY: those are the struct's fields, and every index stands for a position on its axis.
        unsafe {
            self.job
                .launch((module, 0), LaunchGrid::of_threads(walk.size()), &args)
        }
    }

    /// # Safety
    ///
    /// The contract of `Primitive::Scatter`, or of `Primitive::ScatterAdd` if it `adds`.
    pub unsafe fn scatter(&self, from: &DeviceArray, to: &DeviceArray, adds: bool) -> Result<()> {
        // Along these axes only the target's own stride moves it, so nothing meets.
        let is_slice = |axis: &SpaceAxis| {
            axis.strides[TO] != 0 && axis.strides[INDICES..].iter().all(|&it| it == 0)
        };
        let (mut slice, walk): (Dims<_>, Dims<_>) =
            self.long_axes(from, to).into_iter().partition(is_slice);
        slice
            .iter_mut()
            .for_each(|axis| axis.strides.truncate(INDICES));
        let (slice, walk) = (
            Space::merged(slice, INDICES),
            Space::merged(walk, INDICES + self.axes.len()),
        );
        let ty = if adds {
            c_type(to.dtype).into()
        } else {
            bits_type(to.dtype.size())
        };
        let (mut definitions, args) = self.describe([from, to], &walk, 1, &ty);
        definitions += &format!(
            "#define SLICE_RANK {}\n#define ADDS {}\n",
            slice.rank(),
            u8::from(adds)
        );
        let (job, count) = (self.job, walk.size());
        let module = job.module(definitions, &SCATTER)?;
        let new = || DeviceArray::new(job, &[count], DType::I64);
        let (keys, sorted, order) = (new()?, new()?, new()?);
        let with = |keys: &DeviceArray| {
            let mut args = args.clone();
            slice.push_to(
                args.address(keys.address)
                    .address(order.address)
                    .extent(slice.size()),
            );
            args
        };
        // SAFETY: those are the struct's fields, and every index stands for a position on its axis.
        unsafe {
            job.launch((module, 0), LaunchGrid::of_threads(count), &with(&keys))?;
            sort::run(job, &keys, [Some(&sorted), Some(&order)], false)?;
            job.launch(
                (module, 1),
                LaunchGrid::of_threads(to.size()),
                &with(&sorted),
            )
        }
    }
}
