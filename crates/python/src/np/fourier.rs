//! The Fourier transforms and their normalisations, by NumPy's names.

use ndweave_array::Array;
use ndweave_array::fft::{self, Norm};
use ndweave_layout::{Result, error};

pub type Along = fn(&Array, Option<usize>, isize, Norm) -> Result<Array>;
type Over = fn(&Array, Option<&[usize]>, Option<&[isize]>, Norm) -> Result<Array>;

pub fn along(name: &str) -> Result<Along> {
    match name {
        "fft" => Ok(fft::fft),
        "ifft" => Ok(fft::ifft),
        "rfft" => Ok(fft::rfft),
        "irfft" => Ok(fft::irfft),
        "hfft" => Ok(fft::hfft),
        "ihfft" => Ok(fft::ihfft),
        _ => Err(error!(Value, "there is no transform {name:?}")),
    }
}

pub fn over(name: &str) -> Result<Over> {
    match name {
        "fftn" => Ok(fft::fftn),
        "ifftn" => Ok(fft::ifftn),
        "rfftn" => Ok(fft::rfftn),
        "irfftn" => Ok(fft::irfftn),
        _ => Err(error!(Value, "there is no transform {name:?}")),
    }
}

pub fn norm(name: Option<&str>) -> Result<Norm> {
    match name {
        None | Some("backward") => Ok(Norm::Backward),
        Some("ortho") => Ok(Norm::Ortho),
        Some("forward") => Ok(Norm::Forward),
        Some(other) => Err(error!(
            Value,
            "`norm` is 'backward', 'ortho' or 'forward', not {other:?}"
        )),
    }
}
