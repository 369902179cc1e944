//! The filter taps of each interpolation method: which old positions along an axis contribute to
//! each new one, and with what weights. They agree with OpenCV's.

use std::f64::consts::PI;

use super::Interpolation;

#[derive(Clone, Copy)]
pub struct Tap {
    pub at: usize,
    pub weight: f64,
}

/// A sparse matrix with a row for each new position.
pub struct Taps {
    starts: Vec<usize>,
    taps: Vec<Tap>,
}

impl Taps {
    /// `shrinks` says that neither axis of the image grows.
    pub fn new(old: usize, new: usize, interpolation: Interpolation, shrinks: bool) -> Self {
        let growth = new as f64 / old as f64;
        let scale = growth.recip();
        let (mut starts, mut taps) = (vec![0], Vec::new());
        for position in (0..new).map(|position| position as f64) {
            // Beyond an edge, its pixel repeats.
            let mut tap = |at: f64, weight: f64| {
                let at = (at as usize).min(old - 1);
                if weight != 0.0 {
                    taps.push(Tap { at, weight });
                }
            };
            let (start, centre) = (position * scale, (position + 0.5) * scale - 0.5);
            // Bytes come out as OpenCV's only if the position is rounded as it is there.
            let centre = f64::from(centre as f32);
            let mut around = |reach: i32, kernel: fn(f64) -> f64| {
                let places = (1 - reach..=reach).map(|step| centre.floor() + f64::from(step));
                let weighted = places.map(|at| (at, kernel((at - centre).abs())));
                let total: f64 = weighted.clone().map(|(_, weight)| weight).sum();
                weighted.for_each(|(at, weight)| tap(at, weight / total));
            };
            match interpolation {
                Interpolation::Bilinear => around(1, |distance| 1.0 - distance),
                Interpolation::Bicubic => around(2, cubic),
                Interpolation::Lanczos => around(4, lanczos),
                Interpolation::Nearest => tap(start.floor(), 1.0),
                Interpolation::Area if shrinks => {
                    // In units of 1 / new, every overlap is a whole number.
                    let (start, new) = (position as u64 * old as u64, new as u64);
                    let end = start + old as u64;
                    for at in start / new..end.div_ceil(new) {
                        let overlap = end.min((at + 1) * new) - start.max(at * new);
                        tap(at as f64, overlap as f64 / old as f64);
                    }
                }
                Interpolation::Area => {
                    let beyond = (position + 1.0 - (start.floor() + 1.0) * growth) as f32;
                    let beyond = f64::from(beyond.max(0.0).fract());
                    tap(start.floor(), 1.0 - beyond);
                    tap(start.floor() + 1.0, beyond);
                }
            }
            starts.push(taps.len());
        }
        Self { starts, taps }
    }

    /// The matrix with a row for each of the `old` positions.
    pub fn transposed(&self, old: usize) -> Self {
        let mut entries: Vec<_> = (self.rows().enumerate())
            .flat_map(|(at, row)| row.iter().map(move |&tap| (tap.at, Tap { at, ..tap })))
            .collect();
        entries.sort_by_key(|&(row, _)| row);
        let start = |row| entries.partition_point(|&(other, _)| other < row);
        Self {
            starts: (0..=old).map(start).collect(),
            taps: entries.iter().map(|&(_, tap)| tap).collect(),
        }
    }

    /// Keeps only `count` rows, from `first` on.
    pub fn keep(&mut self, first: usize, count: usize) {
        self.starts = self.starts[first..=first + count].to_vec();
    }

    pub fn row(&self, position: usize) -> &[Tap] {
        &self.taps[self.starts[position]..self.starts[position + 1]]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Tap]> {
        self.starts
            .windows(2)
            .map(|ends| &self.taps[ends[0]..ends[1]])
    }
}

pub fn cubic(x: f64) -> f64 {
    const A: f64 = -0.75;
    match x <= 1.0 {
        true => ((A + 2.0) * x - (A + 3.0)) * x * x + 1.0,
        false => A * (((x - 5.0) * x + 8.0) * x - 4.0),
    }
}

pub fn lanczos(x: f64) -> f64 {
    match x.fract() == 0.0 {
        true => f64::from(x == 0.0),
        false => 4.0 * (PI * x).sin() * (PI * x / 4.0).sin() / (PI * x).powi(2),
    }
}
