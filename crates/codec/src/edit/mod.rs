//! The edits that augment an 8-bit picture for training. Whoever asks for one has already drawn its
//! random numbers, so the same edits always give the same bytes.

mod colour;
mod warp;

pub use colour::Towards;
#[cfg(feature = "images")]
pub(crate) use colour::luma;
use ndweave_layout::{Result, ensure};

use crate::{Header, Interpolation, Resizer, Sample, check_size, zeros};

/// A change to a picture. A size is a height and a width.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Edit {
    Resize {
        size: [usize; 2],
        interpolation: Interpolation,
    },
    /// Keeps the rectangle whose top left `corner` is at this row and column. What lies outside
    /// the picture is `fill`, so this pads as well as crops.
    Crop {
        corner: [i32; 2],
        size: [usize; 2],
        fill: u8,
    },
    /// Gives the new pixel (x, y) the colour at `matrix` times (x, y, 1), or `fill` outside.
    Warp {
        matrix: [[f64; 3]; 2],
        size: [usize; 2],
        interpolation: Interpolation,
        fill: u8,
    },
    /// Exchanges left and right.
    Mirror,
    /// Scales each sample's distance from a grey, which changes brightness, contrast or saturation.
    Blend { towards: Towards, factor: f32 },
    /// Adds to the hue (from 0 to 180), the lightness and the saturation (from 0 to 255).
    ShiftHls([f32; 3]),
    /// Adds to red, green and blue.
    ShiftRgb([f32; 3]),
}

/// The top left corner and the size of a rectangle.
type Part = ([usize; 2], [usize; 2]);

impl Edit {
    /// The rectangle, if this is a crop that lies inside a picture of the size `whole`.
    fn part_of(&self, whole: [usize; 2]) -> Option<Part> {
        let Self::Crop { corner, size, .. } = *self else {
            return None;
        };
        let corner = [corner[0].try_into().ok()?, corner[1].try_into().ok()?];
        let fits = |axis: usize| size[axis].saturating_add(corner[axis]) <= whole[axis];
        (fits(0) && fits(1)).then_some((corner, size))
    }
}

/// Grey, RGB or RGBA pixels, as (height, width, channels).
pub struct Picture {
    samples: Vec<u8>,
    size: [usize; 2],
    channels: usize,
}

impl Picture {
    fn blank(size: [usize; 2], channels: usize) -> Result<Self> {
        check_size(size)?;
        Ok(Self {
            samples: zeros(size[0] * size[1] * channels)?,
            size,
            channels,
        })
    }

    /// Decodes the file that `header` came from, to 1, 3 or 4 channels.
    pub fn decode(header: &Header, file: &[u8], channels: usize) -> Result<Self> {
        ensure!(
            matches!(channels, 1 | 3 | 4),
            Value,
            "a picture has 1, 3 or 4 channels, not {channels}"
        );
        let mut picture = Self::blank(header.size, channels)?;
        header.decode(file, &mut picture.samples)?;
        Ok(picture)
    }

    /// Makes the changes in order. One that would change nothing costs nothing.
    pub fn edit(&mut self, edits: &[Edit]) -> Result<()> {
        let mut edits = edits.iter().peekable();
        while let Some(edit) = edits.next() {
            // Of a resampled picture, only the part that the next crop keeps is computed.
            self.apply(edit, |whole| {
                check_size(whole)?;
                let part = edits.peek().and_then(|next| next.part_of(whole));
                edits.next_if(|_| part.is_some());
                Ok(part.unwrap_or(([0, 0], whole)))
            })?;
        }
        Ok(())
    }

    /// `wanted` gives the part to make of a resampled picture of some size.
    fn apply(
        &mut self,
        edit: &Edit,
        wanted: impl FnOnce([usize; 2]) -> Result<Part>,
    ) -> Result<()> {
        match *edit {
            Edit::Resize { size, .. } if size == self.size => {}
            Edit::Resize {
                size,
                interpolation,
            } => {
                let (corner, kept) = wanted(size)?;
                let mut new = Self::blank(kept, self.channels)?;
                let resizer = Resizer::new(self.size, size, interpolation).cropped(corner, kept);
                u8::resize(&resizer, &self.samples, self.channels, 0, &mut new.samples)?;
                *self = new;
            }
            Edit::Crop { corner, size, .. } if corner == [0, 0] && size == self.size => {}
            Edit::Crop { corner, size, fill } => *self = self.cropped(corner, size, fill)?,
            Edit::Warp {
                matrix,
                size,
                interpolation,
                fill,
            } => *self = self.warped(matrix, wanted(size)?, interpolation, fill)?,
            Edit::Mirror => match self.channels {
                1 => self.mirror::<1>(),
                3 => self.mirror::<3>(),
                _ => self.mirror::<4>(),
            },
            Edit::Blend { towards, factor } => self.blend(towards, factor),
            Edit::ShiftHls(shift) => self.shift_hls(shift),
            Edit::ShiftRgb(shift) => self.shift_rgb(shift),
        }
        Ok(())
    }

    /// Writes the picture, which must be of `size`, as (channels, height, width).
    pub fn write_planes(&self, size: [usize; 2], to: &mut [u8]) -> Result<()> {
        ensure!(
            self.size == size,
            Shape,
            "the edits leave a picture of {:?}, where {size:?} is needed",
            self.size
        );
        match self.channels {
            1 => to.copy_from_slice(&self.samples),
            3 => self.separate::<3>(to),
            _ => self.separate::<4>(to),
        }
        Ok(())
    }

    fn separate<const CHANNELS: usize>(&self, to: &mut [u8]) {
        let pixels = self.samples.as_chunks::<CHANNELS>().0;
        let mut rest = to.chunks_exact_mut(pixels.len());
        let mut planes =
            [(); CHANNELS].map(|()| &mut rest.next().unwrap_or_default()[..pixels.len()]);
        for (at, pixel) in pixels.iter().enumerate() {
            for (plane, &sample) in planes.iter_mut().zip(pixel) {
                plane[at] = sample;
            }
        }
    }

    fn cropped(&self, corner: [i32; 2], size: [usize; 2], fill: u8) -> Result<Self> {
        let mut new = Self::blank(size, self.channels)?;
        new.samples.fill(fill);
        // Along each axis: where the overlap starts in the old picture and in the new, and its length.
        let [(old_top, top, rows), (old_left, left, columns)] = [0, 1].map(|axis| {
            let shift = corner[axis].unsigned_abs() as usize;
            let (old, new) = if corner[axis] < 0 {
                (0, shift)
            } else {
                (shift, 0)
            };
            let length = self.size[axis].saturating_sub(old);
            (old, new, length.min(size[axis].saturating_sub(new)))
        });
        let length = columns * self.channels;
        for row in (0..rows).filter(|_| columns > 0) {
            let from = ((old_top + row) * self.size[1] + old_left) * self.channels;
            let to = ((top + row) * size[1] + left) * self.channels;
            new.samples[to..][..length].copy_from_slice(&self.samples[from..][..length]);
        }
        Ok(new)
    }

    fn mirror<const CHANNELS: usize>(&mut self) {
        let pixels = self.samples.as_chunks_mut::<CHANNELS>().0;
        pixels.chunks_mut(self.size[1]).for_each(<[_]>::reverse);
    }
}

/// Rounds, and saturates.
fn to_byte(value: f32) -> u8 {
    (value + 0.5) as u8
}
