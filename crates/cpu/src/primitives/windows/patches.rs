//! A compact form of im2col: the input that a block of windows reads, laid out so that each tap is
//! one contiguous run.
//!
//! A channel is copied into planes, with its padding written out and its stride removed. Within a
//! plane, windows are ordered by row, image, depth and column. As rows come first, a tap further
//! down reads the same plane at a later offset, so a 3×3 filter needs three planes where im2col
//! needs nine. In a block of one row, the taps along that row share a plane too.

use ndweave_layout::Result;

use super::Images;
use super::geometry::{SpatialAxes, SpatialAxis, WindowBlock, WindowBlocks};
use crate::primitives::micro::{Address, MicroKernels, Real, RectangleCopy, Scratch};

/// How the taps along one axis are spread over planes.
#[derive(Clone, Copy, Default)]
struct Spread {
    planes: usize,
    /// The offset, in windows, between taps that share a plane.
    shift: usize,
    /// A plane's length along this axis.
    length: usize,
}

impl Spread {
    fn new(axis: &SpatialAxis, windows: usize, may_share: bool) -> Self {
        let (period, shift) = axis.period_and_shift();
        let (planes, halo) = (
            period.min(axis.kernel_size),
            ((axis.kernel_size - 1) / period).saturating_mul(shift),
        );
        let length = windows.saturating_add(halo);
        if may_share && planes.saturating_mul(length) < axis.kernel_size * windows {
            return Self {
                planes,
                shift,
                length,
            };
        }
        Self {
            planes: axis.kernel_size,
            shift: 0,
            length: windows,
        }
    }
}

/// The arrangement of one channel, for blocks of one shape.
#[derive(Clone, Copy, Default)]
pub(super) struct PatchLayout {
    shape: [usize; 4],
    spreads: [Spread; 3],
    row: usize,
    plane: usize,
    /// The distance between channels.
    pub channel: usize,
}

impl PatchLayout {
    pub fn new(axes: &SpatialAxes, shape: [usize; 4], lanes: usize) -> Self {
        let may_share = [false, true, shape[..3] == [1; 3]];
        let spreads = [0, 1, 2].map(|at| Spread::new(&axes[at], shape[at + 1], may_share[at]));
        let row = shape[0] * shape[1] * spreads[2].length;
        // An odd number of vectors spreads the planes over the sets of the cache.
        let plane = ((row * spreads[1].length).div_ceil(lanes) | 1) * lanes;
        let channel = spreads
            .iter()
            .fold(plane, |size, spread| size.saturating_mul(spread.planes));
        Self {
            shape,
            spreads,
            row,
            plane,
            channel,
        }
    }

    fn plane_at(&self, [z, y, x]: [usize; 3]) -> usize {
        ((z * self.spreads[1].planes + y) * self.spreads[2].planes + x) * self.plane
    }

    fn tap_at(&self, [z, y, x]: [usize; 3]) -> usize {
        let [_, down, across] = self.spreads;
        self.plane_at([z, y % down.planes, x % across.planes])
            + y / down.planes * down.shift * self.row
            + x / across.planes * across.shift
    }
}

/// Blocks of at most `most` windows, or fewer if one channel's patches would not stay in cache.
pub(super) fn blocks<T: Real>(
    kernels: &MicroKernels<T>,
    batch: usize,
    axes: &SpatialAxes,
    mut most: usize,
) -> WindowBlocks {
    loop {
        let blocks = WindowBlocks::new(batch, axes, most, kernels.lanes);
        let size = PatchLayout::new(axes, blocks.shape, kernels.lanes).channel;
        // Blocks narrower than a tile are slow, so only a vast filter gets them.
        let bytes = if most > kernels.tile_width() {
            256 << 10
        } else {
            8 << 20
        };
        if size <= bytes / size_of::<T>() || most == 1 {
            return blocks;
        }
        most /= 2;
    }
}

/// For channels that do not mix: blocks that are runs of a dense array, and how many channels of
/// one fit the first-level cache together.
pub(super) fn bundles<T: Real>(
    kernels: &MicroKernels<T>,
    batch: usize,
    axes: &SpatialAxes,
) -> (WindowBlocks, usize) {
    let most = (axes[1].windows * axes[2].windows).min(4096 / size_of::<T>());
    let blocks = blocks(kernels, batch, axes, most);
    let size = PatchLayout::new(axes, blocks.shape, kernels.lanes).channel;
    (blocks, ((16 << 10) / size_of::<T>() / size).max(1))
}

/// Every index within `shape`, in row-major order.
pub(super) fn indices(shape: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    let [depth, height, width] = shape;
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [z, y, x])))
}

/// One thread's copy of some channels of a block.
pub(super) struct Patches<'a, T: 'static> {
    kernels: &'a MicroKernels<T>,
    axes: &'a SpatialAxes,
    channels: usize,
    pub layout: PatchLayout,
    /// Where each tap of each channel starts.
    pub taps: Vec<isize>,
    scratch: Scratch<T>,
}

impl<'a, T: Real> Patches<'a, T> {
    /// For at most `channels` at a time.
    pub fn new(kernels: &'a MicroKernels<T>, axes: &'a SpatialAxes, channels: usize) -> Self {
        Self {
            kernels,
            axes,
            channels,
            layout: PatchLayout::default(),
            taps: Vec::new(),
            scratch: Scratch::new(),
        }
    }

    /// Makes room for blocks of `shape`.
    fn arrange(&mut self, shape: [usize; 4]) -> Result<Address<T>> {
        if self.layout.shape != shape {
            let layout = PatchLayout::new(self.axes, shape, self.kernels.lanes);
            let taps = self.axes.map(|axis| axis.kernel_size);
            let count = taps.iter().product::<usize>();
            self.taps = super::with_capacity(self.channels * count)?;
            self.taps
                .extend(indices(taps).map(|tap| layout.tap_at(tap) as isize));
            for at in count..self.channels * count {
                self.taps
                    .push(self.taps[at - count] + layout.channel as isize);
            }
            self.layout = layout;
        }
        self.scratch
            .reserve(self.channels.saturating_mul(self.layout.channel))
    }

    /// Copies what `block` reads of the first `channels` of `images`, with `fill` as the padding.
    ///
    /// # Safety
    ///
    /// `images` has those channels, and the extents of the axes.
    pub unsafe fn gather(
        &mut self,
        images: Images<T>,
        channels: usize,
        block: &WindowBlock,
        fill: T,
    ) -> Result<Address<T>> {
        let patches = self.arrange(block.shape)?;
        // SAFETY: `for_each_copy` clips each copy to the extents of the axes, which the caller says
        // `images` has in these channels. The target is this value's own scratch, where `arrange`
        // made room for the planes.
        self.for_each_copy(images, channels, block, patches, &|copy| unsafe {
            self.kernels.copy(&RectangleCopy { fill, ..copy })
        });
        Ok(patches)
    }

    /// Patches of zeros for the first `channels`, to be given to [`Self::add_back`].
    pub fn zeros(&mut self, channels: usize, block: &WindowBlock) -> Result<Address<T>> {
        let patches = self.arrange(block.shape)?;
        // SAFETY: `arrange` made room for them.
        unsafe {
            patches
                .0
                .write_bytes(0, channels.min(self.channels) * self.layout.channel)
        };
        Ok(patches)
    }

    /// The adjoint of [`Self::gather`]: adds each element of the patches to its place in `images`.
    ///
    /// # Safety
    ///
    /// As for `gather`, and nothing else touches those channels.
    pub unsafe fn add_back(
        &mut self,
        images: Images<T>,
        channels: usize,
        block: &WindowBlock,
    ) -> Result<()> {
        let patches = self.arrange(block.shape)?;
        // SAFETY: `for_each_copy` clips each copy to the extents of the axes, and the caller has
        // sole access to these channels of `images`. `arrange` made room for the planes.
        self.for_each_copy(images, channels, block, patches, &|copy| unsafe {
            self.kernels.add_back(&copy)
        });
        Ok(())
    }

    /// The copies that fill the planes. Each keeps to the image.
    fn for_each_copy(
        &self,
        images: Images<T>,
        channels: usize,
        block: &WindowBlock,
        patches: Address<T>,
        body: &impl Fn(RectangleCopy<T>),
    ) {
        let (layout, [deep, down, across]) = (&self.layout, self.axes);
        let ([first_image, front, top, left], [count, depth, ..]) = (block.start, block.shape);
        let [_, height, width] = layout.spreads.map(|spread| spread.length);
        let [_, channel_stride, _, row_stride, column_stride] = images.strides;
        for plane in indices(layout.spreads.map(|spread| spread.planes)) {
            let (y, x) = (
                down.position(top, plane[1]),
                across.position(left, plane[2]),
            );
            let rows = down.inside(y, down.stride, height);
            let columns = across.inside(x, across.stride, width);
            for [_, image, layer] in indices([1, count, depth]) {
                let z = deep.position(front + layer, plane[0]);
                let is_inside = (0..deep.extent as i128).contains(&z);
                body(RectangleCopy {
                    shape: [channels, height, width],
                    from: images.at([first_image + image, 0, z as usize, y as usize, x as usize]),
                    from_strides: [
                        channel_stride,
                        row_stride.wrapping_mul(down.stride as isize),
                        column_stride.wrapping_mul(across.stride as isize),
                    ],
                    to: patches.plus(layout.plane_at(plane) + (image * depth + layer) * width),
                    to_strides: [layout.channel as isize, layout.row as isize, 1],
                    inside: [if is_inside { rows.clone() } else { 0..0 }, columns.clone()],
                    fill: T::ZERO,
                });
            }
        }
    }
}

impl<T: Real> Images<T> {
    /// Where a block's values are, if each channel has them contiguous and in the order of patches.
    pub fn run_of(&self, block: &WindowBlock) -> Option<Address<T>> {
        let [count, depth, height, width] = block.shape;
        let is_run = count * depth == 1
            && self.strides[4] == 1
            && (height == 1 || self.strides[3] == width as isize);
        is_run.then(|| self.at(block.start_in(0)))
    }

    /// Writes a block of the first `channels`, from runs in the order of patches, `stride` apart.
    /// If it `adds`, it also rewrites what lies between its columns.
    ///
    /// # Safety
    ///
    /// Both are valid, and nothing else touches the block.
    pub unsafe fn write(
        &self,
        kernels: &MicroKernels<T>,
        block: &WindowBlock,
        channels: usize,
        (runs, stride): (Address<T>, usize),
        adds: bool,
    ) {
        let ([count, depth, height, width], [first, front, y, x]) = (block.shape, block.start);
        let run_strides = [stride as isize, (count * depth * width) as isize, 1];
        let strides = [self.strides[1], self.strides[3], self.strides[4]];
        for [_, image, layer] in indices([1, count, depth]) {
            let from = (runs.plus((image * depth + layer) * width), run_strides);
            let to = (self.at([first + image, 0, front + layer, y, x]), strides);
            // SAFETY: this is one layer of one image of the block. The caller gives runs that hold
            // the whole block, and sole access to the block's place in the images.
            unsafe {
                if adds {
                    kernels.add_back(&RectangleCopy::whole([channels, height, width], to, from));
                } else {
                    kernels.copy(&RectangleCopy::whole([channels, height, width], from, to));
                }
            }
        }
    }
}
