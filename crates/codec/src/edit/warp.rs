//! Affine warps. As in OpenCV, a position is rounded to a 32nd of a pixel, so that a small table
//! holds every set of weights.

use ndweave_layout::Result;

use super::{Part, Picture};
use crate::Interpolation;
use crate::resize::{cubic, lanczos};

const FRACTION_BITS: u32 = 5;
const FRACTIONS: usize = 1 << FRACTION_BITS;
/// Positions are added up with this many bits of fraction, before they are rounded.
const POSITION_BITS: u32 = 10;
/// The bits of fraction in a weight along one axis.
const WEIGHT_BITS: u32 = 11;

type Matrix = [[f64; 3]; 2];
/// The weight of a pixel, from its distance.
type Kernel = fn(f64) -> f64;
type Filter = fn(&Picture, Matrix, [usize; 2], Kernel, u8, &mut Picture);

impl Picture {
    pub(super) fn warped(
        &self,
        matrix: Matrix,
        (corner, size): Part,
        interpolation: Interpolation,
        fill: u8,
    ) -> Result<Self> {
        let mut new = Self::blank(size, self.channels)?;
        let warp = match self.channels {
            1 => warp::<1>,
            3 => warp::<3>,
            _ => warp::<4>,
        };
        warp(self, matrix, corner, interpolation, fill, &mut new);
        Ok(new)
    }
}

fn warp<const CHANNELS: usize>(
    old: &Picture,
    matrix: Matrix,
    corner: [usize; 2],
    interpolation: Interpolation,
    fill: u8,
    new: &mut Picture,
) {
    let (filter, kernel): (Filter, Kernel) = match interpolation {
        Interpolation::Nearest => (filter::<CHANNELS, 1>, |_| 1.0),
        Interpolation::Bilinear | Interpolation::Area => (filter::<CHANNELS, 2>, |x| 1.0 - x),
        Interpolation::Bicubic => (filter::<CHANNELS, 4>, cubic),
        Interpolation::Lanczos => (filter::<CHANNELS, 8>, lanczos),
    };
    filter(old, matrix, corner, kernel, fill, new);
}

/// For each fraction of a pixel, the weights of the `TAPS` pixels around it.
fn weights<const TAPS: usize>(kernel: Kernel) -> [[i64; TAPS]; FRACTIONS] {
    std::array::from_fn(|fraction| {
        let centre = ((TAPS - 1) / 2) as f64 + fraction as f64 / FRACTIONS as f64;
        let weights: [f64; TAPS] = std::array::from_fn(|tap| kernel((tap as f64 - centre).abs()));
        let scale = f64::from(1 << WEIGHT_BITS) / weights.iter().sum::<f64>();
        weights.map(|weight| (weight * scale).round() as i64)
    })
}

fn filter<const CHANNELS: usize, const TAPS: usize>(
    old: &Picture,
    matrix: Matrix,
    corner: [usize; 2],
    kernel: Kernel,
    fill: u8,
    new: &mut Picture,
) {
    let weights = weights::<TAPS>(kernel);
    let (pixels, [height, width]) = (old.samples.as_chunks::<CHANNELS>().0, old.size);
    let fixed = |value: f64| i64::from((value * f64::from(1 << POSITION_BITS)).round() as i32);
    let rounding = 1 << (POSITION_BITS - 1 - if TAPS == 1 { 0 } else { FRACTION_BITS });
    let across = (corner[1]..)
        .take(new.size[1])
        .map(|x| matrix.map(|row| fixed(row[0] * x as f64)));
    let across: Vec<_> = across.collect();
    let rows = new.samples.as_chunks_mut().0.chunks_mut(across.len());
    for (y, row) in (corner[0]..).zip(rows) {
        let start = matrix.map(|row| fixed(row[1] * y as f64 + row[2]) + rounding);
        for (to, step) in row.iter_mut().zip(&across) {
            // A tap before the first pixel wraps round, and so lies outside too.
            let [(left, columns), (top, rows)] = [0, 1].map(|axis| {
                let at = (start[axis] + step[axis]) >> (POSITION_BITS - FRACTION_BITS);
                let first = (at >> FRACTION_BITS) - (TAPS as i64 - 1) / 2;
                (first as usize, &weights[at as usize % FRACTIONS])
            });
            *to = if top < height.saturating_sub(TAPS) && left < width.saturating_sub(TAPS) {
                let rest = &pixels[top * width + left..];
                weigh(rows, columns, |y, x| rest[y * width + x])
            } else {
                weigh(rows, columns, |y, x| {
                    let (y, x) = (top.wrapping_add(y), left.wrapping_add(x));
                    match y < height && x < width {
                        true => pixels[y * width + x],
                        false => [fill; CHANNELS],
                    }
                })
            };
        }
    }
}

#[inline(always)]
fn weigh<const CHANNELS: usize, const TAPS: usize>(
    rows: &[i64; TAPS],
    columns: &[i64; TAPS],
    pixel: impl Fn(usize, usize) -> [u8; CHANNELS],
) -> [u8; CHANNELS] {
    let mut sums = [1 << (2 * WEIGHT_BITS - 1); CHANNELS];
    for (y, down) in rows.iter().enumerate() {
        for (x, across) in columns.iter().enumerate() {
            for (sum, sample) in sums.iter_mut().zip(pixel(y, x)) {
                *sum += down * across * i64::from(sample);
            }
        }
    }
    sums.map(|sum| (sum >> (2 * WEIGHT_BITS)).clamp(0, 255) as u8)
}
