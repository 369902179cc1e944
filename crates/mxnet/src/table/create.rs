//! Operators that make an array from attributes alone.

use ndweave_array::ops::arange_length;
use ndweave_array::{Array, Storage, current_device, with_device};
use ndweave_layout::{DType, Device, Dim, Dims, Result, Scalar, Shape, ensure};

use super::DATA;
use crate::arithmetic::scalar_beside;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Meta, Operator};

attributes! {
    Like { ctx: Option<Device> = "None", dtype: Option<DType> = "None" }
    Filled { shape: Shape, ctx: Option<Device> = "None", dtype: DType = "float32" }
    Full { shape: Shape, ctx: Option<Device> = "None", dtype: DType = "float32", value: Scalar }
    Arange {
        start: Scalar, stop: Option<Scalar> = "None", step: Scalar = "1", repeat: usize = "1",
        infer_range: bool = "False", ctx: Option<Device> = "None", dtype: DType = "float32",
    }
    Linspace { start: f64, stop: f64, num: usize, endpoint: bool = "True", ctx: Option<Device> = "None", dtype: DType = "float32" }
    Eye { rows as "N": usize, columns as "M": usize = "0", k: i64 = "0", ctx: Option<Device> = "None", dtype: DType = "float32" }
}

pub(super) fn on(device: Option<Device>, create: impl FnOnce() -> Result<Array>) -> Result<Array> {
    with_device(device.unwrap_or_else(current_device), create)
}

impl Like {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        Ok(Meta {
            dtype: self.dtype.or(x[0].dtype),
            ..x[0].clone()
        })
    }

    fn fill(&self, like: &Array, value: i32) -> Result<Array> {
        on(self.ctx.or(Some(like.device())), || {
            Array::full(like.shape(), value, self.dtype.unwrap_or(like.dtype()))
        })
    }
}

impl Arange {
    fn bounds(&self) -> (Scalar, Scalar) {
        self.stop
            .map_or((0.into(), self.start), |stop| (self.start, stop))
    }

    fn rule(&self, _: &[Meta]) -> Result<Meta> {
        ensure!(
            !self.infer_range || self.stop.is_some(),
            Value,
            "only a symbol can infer its range; give `stop`"
        );
        let (start, stop) = self.bounds();
        Ok(Meta::known(
            &[arange_length(start, stop, self.step)?.saturating_mul(self.repeat)],
            self.dtype,
        ))
    }

    fn run(&self) -> Result<Array> {
        let (start, stop) = self.bounds();
        let values = if self.dtype.is_integer() {
            // MXNet counts the values first, and then cuts the start and the step to integers.
            let whole = |number| scalar_beside(self.dtype, number);
            Array::arange(0, arange_length(start, stop, self.step)?, 1, DType::I64)?
                .mul(whole(self.step))?
                .add(whole(start))?
        } else {
            Array::arange(start, stop, self.step, self.dtype)?
        };
        if self.repeat == 1 {
            Ok(values)
        } else {
            values.repeat(self.repeat, 0)
        }
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let filled = |a: &Filled, _: &[Meta]| Ok(Meta::known(&a.shape, a.dtype));

    vec![
        define(&["_zeros", "_npi_zeros"], &[], "An array of zeros.").one_seeing_out(
            filled,
            |a, _, shape, out| {
                let storage = out.first().map(|out| out.storage()).unwrap_or_default();
                on(a.ctx, || Array::zeros_in(shape, a.dtype, storage))
            },
        ),
        define(&["_ones", "_npi_ones"], &[], "An array of ones.").one(filled, |a, _, shape| {
            on(a.ctx, || Array::ones(shape, a.dtype))
        }),
        define(&["_full"], &[], "An array of one value.").one(
            |a: &Full, _| Ok(Meta::known(&a.shape, a.dtype)),
            |a, _, shape| on(a.ctx, || Array::full(shape, a.value, a.dtype)),
        ),
        define(
            &["_arange", "_npi_arange"],
            &[],
            "Evenly spaced values up to `stop`, each `repeat` times.",
        )
        .one(Arange::rule, |a, _, _| on(a.ctx, || a.run())),
        define(
            &["_linspace"],
            &[],
            "`num` evenly spaced values from `start` to `stop`.",
        )
        .one(
            |a: &Linspace, _| Ok(Meta::known(&[a.num], a.dtype)),
            |a, _, _| {
                on(a.ctx, || {
                    Array::linspace(a.start, a.stop, a.num, a.endpoint, a.dtype)
                })
            },
        ),
        define(
            &["_eye"],
            &[],
            "An `N` by `M` matrix with ones on diagonal `k`. An `M` of 0 means `N`.",
        )
        .one(
            |a: &Eye, _| {
                Ok(Meta::known(
                    &[a.rows, if a.columns == 0 { a.rows } else { a.columns }],
                    a.dtype,
                ))
            },
            |a, _, shape| on(a.ctx, || Array::eye(shape[0], shape[1], a.k, a.dtype)),
        ),
        define(
            &["zeros_like"],
            DATA,
            "Zeros in the shape and dtype of `data`.",
        )
        .method()
        .sparse()
        .example("x", "[[0.0, 0.0], [0.0, 0.0]]")
        .one(Like::rule, |a, x, _| match x[0].storage() {
            Storage::Dense => a.fill(x[0], 0),
            storage => x[0].zeros_like_in(storage),
        }),
        define(
            &["ones_like"],
            DATA,
            "Ones in the shape and dtype of `data`.",
        )
        .method()
        .sparse()
        .example("x", "[[1.0, 1.0], [1.0, 1.0]]")
        .one(Like::rule, |a, x, _| a.fill(x[0], 1)),
        define(&["shape_array"], DATA, "The shape of `data`, as int64.")
            .method()
            .example("x", "[2, 2]")
            .one(
                |_: &(), x| {
                    Ok(Meta {
                        shape: Dims::from_elem(Dim(x[0].shape.dims().map(<[_]>::len)), 1).into(),
                        dtype: Some(DType::I64),
                    })
                },
                |_, x, shape| {
                    on(Some(x[0].device()), || {
                        Array::from_slice(
                            &x[0].shape().iter().map(|&n| n as i64).collect::<Vec<_>>(),
                            shape,
                        )
                    })
                },
            ),
        define(
            &["size_array"],
            DATA,
            "The number of elements in `data`, as int64.",
        )
        .method()
        .example("x", "[4]")
        .one(
            |_: &(), _| Ok(Meta::known(&[1], DType::I64)),
            |_, x, shape| {
                on(Some(x[0].device()), || {
                    Array::full(shape, x[0].size(), DType::I64)
                })
            },
        ),
    ]
}

/// Zeros with the dtype and device of `like`.
pub(super) fn zeros_beside(like: &Array, shape: &[usize]) -> Result<Array> {
    with_device(like.device(), || Array::zeros(shape, like.dtype()))
}
