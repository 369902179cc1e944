//! Changes to a picture's colours. Alpha is left alone, and a grey picture has no hue or saturation.

use super::{Picture, to_byte};

/// The grey from which [`Edit::Blend`](super::Edit::Blend) measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Towards {
    /// This changes the brightness.
    Black,
    /// The mean over the picture, which changes the contrast.
    MeanGrey,
    /// That of each pixel, which changes the saturation.
    OwnGrey,
}

/// The grey of a colour. The weights are 0.299, 0.587 and 0.114.
pub(crate) fn luma(colour: [u8; 3]) -> u8 {
    let [red, green, blue] = colour.map(u32::from);
    ((4899 * red + 9617 * green + 1868 * blue + (1 << 13)) >> 14) as u8
}

impl Picture {
    /// Replaces the colour of each pixel, if the picture has colours.
    fn recolour(&mut self, mut new: impl FnMut([u8; 3]) -> [u8; 3]) {
        let mut replace = |colour: &mut [u8; 3]| *colour = new(*colour);
        match self.channels {
            3 => self.samples.as_chunks_mut().0.iter_mut().for_each(replace),
            _ => (self.samples.chunks_exact_mut(self.channels))
                .filter_map(<[u8]>::first_chunk_mut)
                .for_each(&mut replace),
        }
    }

    /// Replaces each sample by a function of its channel and its value, through a table.
    fn map_samples(&mut self, new: impl Fn(usize, f32) -> f32) {
        let table = |channel| std::array::from_fn(|old| to_byte(new(channel, old as f32)));
        let tables: [[u8; 256]; 3] = std::array::from_fn(table);
        let look_up = |channel: usize, old: u8| tables[channel][usize::from(old)];
        match self.channels {
            1 => self.samples.iter_mut().for_each(|it| *it = look_up(0, *it)),
            _ => self.recolour(|old| [0, 1, 2].map(|channel| look_up(channel, old[channel]))),
        }
    }

    fn mean_grey(&self) -> f32 {
        let pixels = self.samples.chunks_exact(self.channels);
        let greys = pixels.map(|pixel| pixel.first_chunk().map_or(pixel[0], |&rgb| luma(rgb)));
        let count = greys.len() as f64;
        (greys.map(u64::from).sum::<u64>() as f64 / count) as f32
    }

    pub(super) fn blend(&mut self, towards: Towards, factor: f32) {
        let from = |grey: f32, old: f32| old * factor + grey * (1.0 - factor);
        match towards {
            _ if factor == 1.0 => {}
            Towards::Black => self.map_samples(|_, old| from(0.0, old)),
            Towards::MeanGrey => {
                let grey = self.mean_grey();
                self.map_samples(|_, old| from(grey, old));
            }
            Towards::OwnGrey => {
                // In fixed point, since converting each sample to a float and back is slow.
                let factor = (factor.clamp(-255.0, 255.0) * 4096.0) as i32;
                self.recolour(|colour| {
                    let grey = i32::from(luma(colour));
                    let distance = |old: u8| ((i32::from(old) - grey) * factor + 2048) >> 12;
                    colour.map(|old| (grey + distance(old)).clamp(0, 255) as u8)
                });
            }
        }
    }

    pub(super) fn shift_rgb(&mut self, shift: [f32; 3]) {
        self.map_samples(|channel, old| old + shift[channel]);
    }

    pub(super) fn shift_hls(&mut self, [hue, lightness, saturation]: [f32; 3]) {
        if [hue, lightness, saturation] == [0.0; 3] {
            return;
        }
        if self.channels == 1 {
            return self.shift_rgb([lightness; 3]);
        }
        let shift = [hue / 30.0, lightness / 255.0, saturation / 255.0];
        // A block of pixels at a time, with a row for each channel, so that the loop vectorises.
        const BLOCK: usize = 64;
        for block in self.samples.chunks_mut(BLOCK * self.channels) {
            let mut rows = [[0; BLOCK]; 3];
            for (at, pixel) in block.chunks_exact(self.channels).enumerate() {
                (0..3).for_each(|channel| rows[channel][at] = pixel[channel]);
            }
            let [reds, greens, blues] = &mut rows;
            for ((red, green), blue) in reds.iter_mut().zip(greens).zip(blues) {
                let [h, l, s] =
                    to_hls([*red, *green, *blue].map(|it| f32::from(it) * (1.0 / 255.0)));
                // As in MXNet, the hue stops at the ends of its range and does not go round.
                let h = (h + shift[0]).clamp(0.0, 6.0);
                let [l, s] = [l + shift[1], s + shift[2]].map(|it| it.clamp(0.0, 1.0));
                [*red, *green, *blue] = from_hls([h, l, s]).map(from_unit);
            }
            for (at, pixel) in block.chunks_exact_mut(self.channels).enumerate() {
                (0..3).for_each(|channel| pixel[channel] = rows[channel][at]);
            }
        }
    }
}

/// Rounds a value from 0 to 1 to a byte. Adding 2²³ leaves the integer in the lowest bits, which
/// vectorises where a cast does not.
#[inline(always)]
fn from_unit(value: f32) -> u8 {
    (value.clamp(0.0, 1.0) * 255.0 + 8_388_608.0).to_bits() as u8
}

/// The hue is in sixths of the circle, and everything else is from 0 to 1.
#[inline(always)]
fn to_hls([red, green, blue]: [f32; 3]) -> [f32; 3] {
    let (high, low) = (red.max(green).max(blue), red.min(green).min(blue));
    let (chroma, lightness) = (high - low, (high + low) / 2.0);
    let (start, distance) = match high {
        _ if high == red => (if green < blue { 6.0 } else { 0.0 }, green - blue),
        _ if high == green => (2.0, blue - red),
        _ => (4.0, red - green),
    };
    // For a grey both numerators are 0, and so are the hue and the saturation.
    let ratio = |above: f32, below: f32| above / (below + f32::EPSILON);
    let saturation = ratio(chroma, 1.0 - (2.0 * lightness - 1.0).abs());
    [start + ratio(distance, chroma), lightness, saturation]
}

#[inline(always)]
fn from_hls([hue, lightness, saturation]: [f32; 3]) -> [f32; 3] {
    let chroma = saturation * (1.0 - (2.0 * lightness - 1.0).abs());
    let shares = [
        (hue - 3.0).abs() - 1.0,
        2.0 - (hue - 2.0).abs(),
        2.0 - (hue - 4.0).abs(),
    ];
    shares.map(|share| lightness + chroma * (share.clamp(0.0, 1.0) - 0.5))
}
