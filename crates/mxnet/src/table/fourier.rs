//! MXNet's Fourier transforms. It has no complex dtype, so real and imaginary parts alternate along the
//! last axis.

use ndweave_array::fft::{self, Norm};
use ndweave_array::{Array, Slice};
use ndweave_layout::{Dim, Dims, Extent, Result, error, rules};

use super::DATA;
use crate::Operator;
use crate::attribute::attributes;
use crate::operator::define;

attributes! {
    Batching { _compute_size as "compute_size": i64 = "128" }
}

fn with_last(dims: &[Dim], change: fn(Dim) -> Result<Dim>) -> Result<Dims<Dim>> {
    let (&last, others) =
        (dims.split_last()).ok_or_else(|| error!(Shape, "the array needs an axis"))?;
    Ok(others.iter().copied().chain([change(last)?]).collect())
}

fn forward(x: &Array) -> Result<Array> {
    let spectrum = fft::fft(x, None, -1, Norm::Backward)?;
    let mut shape = x.shape().to_vec();
    shape[x.ndim() - 1] *= 2;
    Array::stack(&[spectrum.real()?, spectrum.imag()?], -1)?.reshape(&shape)
}

fn inverse(x: &Array) -> Result<Array> {
    let part = |first: usize| x.slice_axis(-1, Slice::from(first..).step(2));
    let spectrum = part(0)?.complex(part(1)?)?;
    fft::ifft(&spectrum, None, -1, Norm::Forward)?
        .real()?
        .copy()
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(
            &["_contrib_fft"],
            DATA,
            "The Fourier transform along the last axis, whose real and imaginary parts alternate.",
        )
        .example("x", "[[3.0, 0.0, -1.0, 0.0], [7.0, 0.0, -1.0, 0.0]]")
        .one(
            |_: &Batching, x| x[0].reshaped(|dims| with_last(dims, |it| Ok(it.times(2.into())))),
            |_, x, _| forward(x[0]),
        ),
        define(
            &["_contrib_ifft"],
            DATA,
            "The real part of the inverse of `fft`, not divided by the length.",
        )
        .example("x.reshape(1, 4)", "[[4.0, -2.0]]")
        .one(
            |_: &Batching, x| x[0].reshaped(|dims| with_last(dims, |it| rules::part(it, 2))),
            |_, x, _| inverse(x[0]),
        ),
    ]
}
