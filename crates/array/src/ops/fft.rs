//! Discrete Fourier transforms, with NumPy's conventions.
//!
//! They take any length and any strides, and have gradients. The 16-bit floats and `float32` give
//! `complex64`, and integers `complex128`. On a GPU they go through the host.
//!
//! ```
//! # use ndweave_array::*;
//! use fft::Norm;
//!
//! let wave = (Array::arange(0, 8, 1, DType::F64)? * std::f64::consts::FRAC_PI_2).cos()?;
//! let spectrum = fft::rfft(&wave, None, -1, Norm::Backward)?;
//! let peak = spectrum.abs()?.argmax(0)?.item::<i64>()? as usize;
//! assert_eq!(fft::rfftfreq(8, 1.0)?.get::<f64>(&[peak])?, 0.25);
//! assert!(fft::irfft(&spectrum, None, -1, Norm::Backward)?.allclose(&wave, 0., 1e-12)?);
//! # Ok::<(), Error>(())
//! ```

use ndweave_kernel::{Fft, Primitive};
use ndweave_layout::{DType, Dims, Result, Tuple, ensure, resolve_axis};

use super::reduce::working_dtype;
use crate::array::operator;
use crate::elementwise_op::needs_real;
use crate::{Array, Padding, tape};

/// Which direction divides by the number of points.
///
/// ```
/// # use ndweave_array::*;
/// let mean = fft::fft(&array![1., 3.], None, 0, fft::Norm::Forward)?;
/// assert_eq!(mean.to_string(), "[2.0+0.0i, -1.0+0.0i]");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse transform.
    #[default]
    Backward,
    /// Both, by its square root, which keeps the Euclidean norm.
    Ortho,
    /// The forward transform.
    Forward,
}

/// What a transform takes and gives.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Any values, to a whole complex line.
    Whole,
    /// Real values, to the first half of a Hermitian line.
    ToHalf,
    /// Such a half, to real values.
    FromHalf,
}

#[derive(Clone, Copy)]
struct Transform {
    name: &'static str,
    form: Form,
    is_inverse: bool,
    norm: Norm,
}

impl Transform {
    fn along(self, x: &Array, length: Option<usize>, axis: isize) -> Result<Array> {
        let extent = x.extent(axis)?;
        let length = length.unwrap_or(match self.form {
            Form::FromHalf => 2 * extent.saturating_sub(1),
            _ => extent,
        });
        ensure!(
            length > 0,
            Value,
            "a transform needs at least 1 point, and axis {axis} of {} would have none; give a length",
            Tuple(x.shape())
        );
        let dtype = match (self.form, working_dtype(x.dtype())) {
            (Form::ToHalf, complex) if complex.is_complex() => return Err(needs_real(complex)),
            (Form::FromHalf, dtype) => dtype.to_complex(),
            (_, dtype) => dtype,
        };
        let scale = match (self.norm, self.is_inverse) {
            (Norm::Ortho, _) => (length as f64).sqrt().recip(),
            (Norm::Backward, true) | (Norm::Forward, false) => (length as f64).recip(),
            _ => 1.0,
        };
        let is_inverse = self.is_inverse;
        transform(
            self.name,
            self.form,
            Fft {
                length,
                is_inverse,
                scale,
            },
            &x.cast(dtype)?,
            axis,
        )
    }

    /// The last of the axes is the one that is real or halved.
    fn over(self, x: &Array, lengths: Option<&[usize]>, axes: Option<&[isize]>) -> Result<Array> {
        let count = lengths.map_or(x.ndim(), <[_]>::len) as isize;
        let axes: Dims<_> = axes.map_or_else(|| (-count..0).collect(), Dims::from_slice);
        ensure!(
            lengths.is_none_or(|it| it.len() == axes.len()),
            Value,
            "give one length for each of the axes {}, not {count}",
            Tuple(&axes)
        );
        ensure!(
            !axes.is_empty() || self.form == Form::Whole,
            Value,
            "give at least one axis"
        );
        // The extents are all read first, since an axis may be listed twice.
        let mut steps = Vec::new();
        for (nth, &axis) in axes.iter().enumerate().rev() {
            let form = if steps.is_empty() {
                self.form
            } else {
                Form::Whole
            };
            let own = Some(x.extent(axis)?).filter(|_| form != Form::FromHalf);
            steps.push((
                Self { form, ..self },
                lengths.map(|it| it[nth]).or(own),
                axis,
            ));
        }
        if self.form == Form::FromHalf {
            steps.reverse();
        }
        (steps.into_iter()).try_fold(x.clone(), |x, (step, length, axis)| {
            step.along(&x, length, axis)
        })
    }
}

/// `x` has a dtype that the primitive takes for this form.
fn transform(name: &'static str, form: Form, fft: Fft, x: &Array, axis: isize) -> Result<Array> {
    let (extent, length) = (x.extent(axis)?, fft.length);
    let (kept, dtype) = match form {
        Form::Whole => (length, x.dtype().to_complex()),
        Form::ToHalf => (length / 2 + 1, x.dtype().to_complex()),
        Form::FromHalf => (length, x.dtype().to_real()),
    };
    let forward = || {
        let x = if extent == 0 { &fitted(x, axis, 1)? } else { x };
        let primitive = (
            name,
            Primitive::Fft(fft),
            fft.cost().div_ceil(extent.max(1)),
        );
        let [result] = x.along_axis(primitive, (axis, kept), x.dtype(), [dtype])?;
        Ok(result)
    };
    tape::record(name, &[x], forward, |entry, _| {
        // The gradient is the adjoint, which is the transform in the other direction.
        let adjoint = Fft {
            is_inverse: !fft.is_inverse,
            ..fft
        };
        entry.gradient(0, [], move |output_grad, []| {
            if form != Form::FromHalf {
                return fitted(
                    &transform(name, Form::Whole, adjoint, output_grad, axis)?,
                    axis,
                    extent,
                );
            }
            // Each point that has a mirror image counts twice.
            let half = transform(name, Form::ToHalf, adjoint, output_grad, axis)?;
            half.slice_axis(axis, 1..length.div_ceil(2))?
                .mul_assign(2)?;
            fitted(&half, axis, extent)
        });
    })
}

/// Cut, or padded with zeros, to that length along the axis.
fn fitted(x: &Array, axis: isize, length: usize) -> Result<Array> {
    let (at, mut widths) = (resolve_axis(axis, x.ndim())?, vec![(0, 0); x.ndim()]);
    widths[at].1 = length.saturating_sub(x.shape()[at]);
    match widths[at].1 {
        0 => x.slice_axis(axis, ..length),
        _ => x.pad(&widths, Padding::Constant(0.into())),
    }
}

/// Each entry has the name, the form, whether the exponent is positive, and an example's values and answer.
macro_rules! transforms {
    ($($(#[$doc:meta])* $name:ident: $form:ident, $is_inverse:literal, $given:literal => $answer:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// Each line along `axis` is first cut, or padded with zeros, to suit a `length` of so many points.
        ///
        /// ```
        /// # use ndweave_array::*;
        #[doc = concat!("let result = fft::", stringify!($name), "(&array!", $given, ", None, -1, fft::Norm::Backward)?;")]
        #[doc = concat!("assert!(result.allclose(array!", $answer, ", 0., 1e-12)?);")]
        /// # Ok::<(), Error>(())
        /// ```
        pub fn $name(x: &Array, length: Option<usize>, axis: isize, norm: Norm) -> Result<Array> {
            let (name, form) = (stringify!($name), Form::$form);
            let transform = Transform { name, form, is_inverse: $is_inverse, norm };
            operator(name, &[x], || transform.along(x, length, axis))
        }
    )*};
    (over $($(#[$doc:meta])* $name:ident: $form:ident, $is_inverse:literal, $given:literal => $answer:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// There is one of `lengths` for each of `axes`. Without `axes`, they are the last ones, and
        /// without either they are all.
        ///
        /// ```
        /// # use ndweave_array::*;
        #[doc = concat!("let result = fft::", stringify!($name), "(&array!", $given, ", None, None, fft::Norm::Backward)?;")]
        #[doc = concat!("assert!(result.allclose(array!", $answer, ", 0., 1e-12)?);")]
        /// # Ok::<(), Error>(())
        /// ```
        pub fn $name(x: &Array, lengths: Option<&[usize]>, axes: Option<&[isize]>, norm: Norm) -> Result<Array> {
            let (name, form) = (stringify!($name), Form::$form);
            let transform = Transform { name, form, is_inverse: $is_inverse, norm };
            operator(name, &[x], || transform.over(x, lengths, axes))
        }
    )*};
}

transforms! {
    /// The discrete Fourier transform.
    fft: Whole, false, "[2., 1., 0., 1.]" => "[4., 2., 0., 2.]";
    /// The inverse of [`fft`].
    ifft: Whole, true, "[4., 2., 0., 2.]" => "[2., 1., 0., 1.]";
    /// The first `length / 2 + 1` points of [`fft`] of real values. The others are their conjugates.
    rfft: ToHalf, false, "[2., 1., 0., 1.]" => "[4., 2., 0.]";
    /// The inverse of [`rfft`]. Without a `length`, it gives an even number of points.
    irfft: FromHalf, true, "[4., 2., 0.]" => "[2., 1., 0., 1.]";
    /// The real [`fft`] of a Hermitian line, from its first half. Without a `length`, that is even.
    hfft: FromHalf, false, "[2., 1., 0.]" => "[4., 2., 0., 2.]";
    /// The inverse of [`hfft`].
    ihfft: ToHalf, true, "[4., 2., 0., 2.]" => "[2., 1., 0.]";
}

transforms! {
    over
    /// [`fft`] along several axes.
    fftn: Whole, false, "[[1., 2.], [3., 4.]]" => "[[10., -2.], [-4., 0.]]";
    /// The inverse of [`fftn`].
    ifftn: Whole, true, "[[10., -2.], [-4., 0.]]" => "[[1., 2.], [3., 4.]]";
    /// [`rfft`] along the last of the axes, and then [`fft`] along the others.
    rfftn: ToHalf, false, "[[1., 2.], [3., 4.]]" => "[[10., -2.], [-4., 0.]]";
    /// The inverse of [`rfftn`].
    irfftn: FromHalf, true, "[[10., -2.], [-4., 0.]]" => "[[1., 2.], [3., 4.]]";
}

/// The frequency of each point of [`fft`] of so many samples, which lie `spacing` apart.
///
/// ```
/// # use ndweave_array::*;
/// let frequencies = fft::fftfreq(4, 0.25)?;
/// assert_eq!(frequencies.to_vec::<f64>()?, [0., 1., -2., -1.]);
/// assert_eq!(fft::fftshift(&frequencies, None)?.to_vec::<f64>()?, [-2., -1., 0., 1.]);
/// # Ok::<(), Error>(())
/// ```
pub fn fftfreq(length: usize, spacing: f64) -> Result<Array> {
    operator("fftfreq", &[], || {
        let cycles = Array::arange(0, length, 1, DType::I64)?;
        let signed = cycles
            .lt(length.div_ceil(2))?
            .select(&cycles, cycles.sub(length)?)?;
        signed.mul(fundamental(length, spacing)?)
    })
}

/// As [`fftfreq`], for [`rfft`].
pub fn rfftfreq(length: usize, spacing: f64) -> Result<Array> {
    operator("rfftfreq", &[], || {
        Array::arange(0, length / 2 + 1, 1, DType::I64)?.mul(fundamental(length, spacing)?)
    })
}

fn fundamental(length: usize, spacing: f64) -> Result<f64> {
    let period = length as f64 * spacing;
    ensure!(
        period != 0.0,
        Value,
        "{length} samples that lie {spacing} apart have no frequencies"
    );
    Ok(period.recip())
}

/// A copy with frequency 0 in the middle of these axes, or of all. See [`fftfreq`].
pub fn fftshift(x: &Array, axes: Option<&[isize]>) -> Result<Array> {
    operator("fftshift", &[x], || shifted(x, axes, 1))
}

/// The inverse of [`fftshift`], from which it differs at odd lengths.
pub fn ifftshift(x: &Array, axes: Option<&[isize]>) -> Result<Array> {
    operator("ifftshift", &[x], || shifted(x, axes, -1))
}

fn shifted(x: &Array, axes: Option<&[isize]>, direction: isize) -> Result<Array> {
    let axes: Dims<_> = axes.map_or_else(|| (0..x.ndim() as isize).collect(), Dims::from_slice);
    let roll = |x: Array, &axis| x.roll(direction * (x.extent(axis)? / 2) as isize, axis);
    match axes.is_empty() {
        true => x.copy(),
        false => axes.iter().try_fold(x.clone(), roll),
    }
}
