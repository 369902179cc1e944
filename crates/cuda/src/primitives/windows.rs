//! Pooling, and the kernels over windows that convolution shares with it.

use std::ptr::null_mut;

use ndweave_kernel::{PoolMode, WindowParams};
use ndweave_layout::{DType, Result};

use super::tensor::DeviceArray;
use crate::driver::LaunchGrid;
use crate::job::{Args, Job, Template, c_type, index_types, is_wide};

const WINDOWS: Template = Template {
    name: "windows",
    text: include_str!("windows.cu"),
    kernels: &[c"windows"],
};

/// How windows lie over one plane of an image. The slides are compiled in, and the sizes are not.
pub struct Geometry<'a> {
    job: &'a Job,
    definitions: String,
    is_wide: bool,
    /// Whether each pixel is one window, which has no other.
    pub is_pointwise: bool,
    sides: [usize; 3],
    windows: [usize; 3],
}

/// The fields of `Args` in `windows.cu` that are not the geometry's.
#[derive(Default)]
pub struct WindowArgs {
    pub to: *mut u8,
    pub from: *mut u8,
    pub other: *mut u8,
    pub plane: usize,
    pub planes: usize,
    pub group: usize,
    pub first: usize,
    pub sources: usize,
    pub count: usize,
}

fn padded<T: Copy>(values: &[T], rank: usize, unit: T) -> [T; 3] {
    let mut three = [unit; 3];
    three[3 - rank..].copy_from_slice(&values[values.len() - rank..]);
    three
}

impl<'a> Geometry<'a> {
    /// No array that a kernel is given has more elements than these two, or than `largest`.
    pub fn new(
        job: &'a Job,
        image: &DeviceArray,
        output_map: &DeviceArray,
        window_params: &[WindowParams],
        largest: usize,
    ) -> Self {
        let (rank, unit) = (
            window_params.len(),
            WindowParams {
                kernel_size: 1,
                stride: 1,
                dilation: 1,
                padding: 0,
            },
        );
        let window_params = padded(window_params, rank, unit);
        let [sides, windows] = [image, output_map].map(|it| padded(&it.shape, rank, 1));
        let reach = |axis: usize| {
            let WindowParams {
                kernel_size,
                stride,
                dilation,
                padding,
            } = window_params[axis];
            let spans = [
                kernel_size.saturating_mul(dilation),
                windows[axis].saturating_mul(stride),
            ];
            spans
                .into_iter()
                .fold(padding.saturating_add(sides[axis]), usize::saturating_add)
        };
        let taps = window_params
            .iter()
            .map(|it| it.kernel_size)
            .fold(1, usize::saturating_mul);
        let sizes = [image.size(), output_map.size(), largest, taps];
        let is_wide = (0..3).map(reach).chain(sizes).any(is_wide);
        let mut definitions = format!(
            "{}typedef {} T;\n#define FIRST_AXIS {}\n",
            index_types(is_wide),
            c_type(image.dtype),
            3 - rank
        );
        let fields = window_params.map(|it| [it.kernel_size, it.stride, it.dilation, it.padding]);
        for (nth, name) in ["taps", "stride", "dilation", "padding"]
            .into_iter()
            .enumerate()
        {
            let [a, b, c] = fields.map(|axis_params| axis_params[nth]);
            definitions += &format!(
                "constexpr I {name}(int axis) {{ return axis == 0 ? {a} : axis == 1 ? {b} : {c}; }}\n"
            );
        }
        let is_single = |it: &WindowParams| (it.kernel_size, it.stride, it.padding) == (1, 1, 0);
        let is_pointwise = sides == windows && window_params.iter().all(is_single);
        Self {
            job,
            definitions,
            is_wide,
            is_pointwise,
            sides,
            windows,
        }
    }

    /// The pixels in a plane.
    pub fn pixels(&self) -> usize {
        self.sides.iter().product()
    }

    /// The windows over a plane.
    pub fn windows(&self) -> usize {
        self.windows.iter().product()
    }

    /// Launches the kernel of that name, with a thread for each of `call.count`.
    ///
    /// # Safety
    ///
    /// The call has what that kernel needs.
    pub unsafe fn launch(&self, kernel: &str, call: WindowArgs) -> Result<()> {
        // SAFETY: the caller gives the arrays that this kernel reads and writes for `call.count`
        // elements, and the threads beyond that count return at once.
        unsafe { self.launch_on(LaunchGrid::of_threads(call.count), kernel, call) }
    }

    /// # Safety
    ///
    /// As for [`Geometry::launch`].
    pub unsafe fn launch_on(&self, grid: LaunchGrid, kernel: &str, call: WindowArgs) -> Result<()> {
        let definitions = format!("{}#define {kernel}\n", self.definitions);
        let (module, mut args) = (self.job.module(definitions, &WINDOWS)?, Args::default());
        args.address(call.to).address(call.from).address(call.other);
        let extents = self.sides.into_iter().chain(self.windows);
        for extent in extents.chain([call.plane, call.planes, call.group]) {
            args.extent(extent);
        }
        args.size(call.first).size(call.sources).size(call.count);
        // SAFETY: these are the fields of the struct in `windows.cu`, in order, and the caller
        // gives arrays that cover what this kernel reaches on this grid.
        unsafe { self.job.launch((module, 0), grid, &args) }
    }
}

/// The call of a kernel that has a thread for each element of `to`.
fn filling(to: &DeviceArray, plane: usize, from: &DeviceArray, other: *mut u8) -> WindowArgs {
    WindowArgs {
        to: to.address,
        from: from.address,
        other,
        plane,
        count: to.size(),
        ..WindowArgs::default()
    }
}

/// # Safety
///
/// The contract of `Primitive::DevicePool`.
pub unsafe fn pool(
    job: &Job,
    inputs: &[DeviceArray],
    output: &DeviceArray,
    pooled: PoolMode,
    window_params: &[WindowParams],
) -> Result<()> {
    let (image, guide) = (&inputs[0], &inputs[inputs.len() - 1]);
    let geometry = Geometry::new(job, image, output, window_params, 0);
    let kernel = match pooled {
        PoolMode::Sum => "POOL_SUM",
        PoolMode::Max => "POOL_GREATEST",
    };
    // SAFETY: `validate` checked that the operands are dense, with the same leading axes, and the
    // geometry comes from their shapes.
    unsafe {
        geometry.launch(
            kernel,
            filling(output, geometry.windows(), image, guide.address),
        )
    }
}

/// # Safety
///
/// The contract of `Primitive::Unpool`.
pub unsafe fn unpool(
    job: &Job,
    inputs: &[DeviceArray],
    output: &DeviceArray,
    pooled: PoolMode,
    window_params: &[WindowParams],
) -> Result<()> {
    let (values, guide) = (&inputs[0], &inputs[inputs.len() - 1]);
    let geometry = Geometry::new(job, output, values, window_params, 0);
    let (pixels, windows) = (geometry.pixels(), geometry.windows());
    // SAFETY: the operands are dense, and as the geometry describes them. A winner is an `I`.
    unsafe {
        if pooled == PoolMode::Sum {
            return geometry.launch("UNPOOL_SUM", filling(output, pixels, values, null_mut()));
        }
        let dtype = if geometry.is_wide {
            DType::I64
        } else {
            DType::I32
        };
        let winners = DeviceArray::new(job, &values.shape, dtype)?;
        geometry.launch("WINNERS", filling(&winners, windows, guide, guide.address))?;
        geometry.launch(
            "UNPOOL_GREATEST",
            filling(output, pixels, values, winners.address),
        )
    }
}
