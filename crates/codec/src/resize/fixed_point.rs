//! Resizes 8-bit images in fixed-point arithmetic when each new pixel comes from two old ones along
//! each axis. It rounds where OpenCV rounds, and so gives the same bytes.

use ndweave_layout::Result;

use super::Resizer;
use super::taps::Tap;
use crate::zeros;

/// The weight 1, in 11 bits of fraction.
const ONE: f64 = 2048.0;

/// Two positions and their weights.
type TapPair = [(usize, u16); 2];

fn pair(taps: &[Tap]) -> TapPair {
    let fixed = |tap: &Tap| (tap.at, (tap.weight * ONE).round_ties_even() as u16);
    [fixed(&taps[0]), taps.get(1).map_or((taps[0].at, 0), fixed)]
}

/// Resizes one row, leaving 7 bits of fraction.
#[inline(always)]
fn stretch(columns: &[TapPair], old: &[u8], channels: usize, to: &mut [u16]) {
    for (&[(left, a), (right, b)], pixel) in columns.iter().zip(to.chunks_exact_mut(channels)) {
        let [left, right] = [left, right].map(|at| &old[at * channels..][..channels]);
        for ((sample, &left), &right) in pixel.iter_mut().zip(left).zip(right) {
            let sum = u32::from(left) * u32::from(a) + u32::from(right) * u32::from(b);
            *sample = (sum >> 4) as u16;
        }
    }
}

pub fn resize(
    with: &Resizer,
    image: &[u8],
    channels: usize,
    first: usize,
    to: &mut [u8],
) -> Result<()> {
    let columns: Vec<_> = with.columns.rows().map(pair).collect();
    let length = columns.len() * channels;
    // Neighbouring rows go to different places, so each is stretched once.
    let mut stretched = [(None, zeros(length)?), (None, zeros(length)?)];
    for (row, to) in (first..).zip(to.chunks_exact_mut(length)) {
        let [(upper, a), (lower, b)] = pair(with.rows.row(row));
        for at in [upper, lower] {
            let (held, samples) = &mut stretched[at % 2];
            if held.replace(at) != Some(at) {
                let old = &image[at * with.old_width * channels..];
                match channels {
                    1 => stretch(&columns, old, 1, samples),
                    3 => stretch(&columns, old, 3, samples),
                    _ => stretch(&columns, old, channels, samples),
                }
            }
        }
        let part =
            |sample: u16, weight: u16| ((u32::from(sample) * u32::from(weight)) >> 16) as u16;
        let rows = stretched[upper % 2].1.iter().zip(&stretched[lower % 2].1);
        for (sample, (&upper, &lower)) in to.iter_mut().zip(rows) {
            *sample = ((part(upper, a) + part(lower, b) + 2) >> 2).min(255) as u8;
        }
    }
    Ok(())
}
