//! Operators on batches of sequences of different lengths, and on the positions along an axis.

use ndweave_array::nn::{SequenceLayout, sequence_last, sequence_mask, sequence_reverse};
use ndweave_array::{Array, IndexMode, with_device};
use ndweave_layout::{
    DType, Device, Dim, Dims, PartialShape, Result, Scalar, Tuple, ensure, resolve_axis, rules,
};

use super::DATA;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    Sequences { use_sequence_length: bool = "False", axis: isize = "0" }
    Mask { use_sequence_length: bool = "False", value: Scalar = "0", axis: isize = "0" }
    Chosen { axis: isize = "0" }
    ArangeLike {
        start: Scalar = "0", step: Scalar = "1", repeat: usize = "1", ctx: Option<Device> = "None",
        axis: Option<isize> = "None",
    }
}

/// The extents of an input that must have `N` axes, which `axes` names.
pub(super) fn extents<const N: usize>(input: &Meta, name: &str, axes: &str) -> Result<[Dim; N]> {
    let dims = input.shape.dims().unwrap_or(&[Dim::UNKNOWN; N]);
    ensure!(
        dims.len() == N,
        Shape,
        "`{name}` must have the shape {axes}, not {}",
        input.shape
    );
    Ok(std::array::from_fn(|axis| dims[axis]))
}

/// Checks the optional input `sequence_length` against its switch and the size of the batch.
pub(super) fn check_lengths(lengths: Option<&Meta>, are_used: bool, batch: Dim) -> Result<()> {
    ensure!(
        lengths.is_some() == are_used,
        Argument,
        "`sequence_length` and `use_sequence_length=True` go together; give both or neither"
    );
    lengths.map_or(Ok(()), |lengths| {
        lengths.expect("sequence_length", &[batch], Some("one for each sequence"))
    })
}

impl Sequences {
    /// The shape of the data.
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            matches!(self.axis, 0 | 1),
            Value,
            "`axis` must be 0 or 1, not {}; the other one is the batch",
            self.axis
        );
        let dims = x[0].shape.dims().unwrap_or(&[Dim::UNKNOWN; 2]);
        ensure!(
            dims.len() >= 2,
            Shape,
            "`data` needs an axis for the steps and one for the batch, not the shape {}",
            x[0].shape
        );
        let batch = dims[1 - self.time()];
        check_lengths(x.get(1), self.use_sequence_length, batch)?;
        Ok(x[0].clone())
    }

    fn last_rule(&self, x: &[Meta]) -> Result<Meta> {
        self.rule(x)?.reshaped(|dims| {
            let mut shape = Dims::from_slice(dims);
            ensure!(
                shape.remove(self.time()) != 0.into(),
                Shape,
                "sequences of the shape {} have no last step",
                Tuple(dims)
            );
            Ok(shape)
        })
    }

    fn time(&self) -> usize {
        self.axis as usize
    }

    fn layout(&self) -> SequenceLayout {
        [SequenceLayout::TimeMajor, SequenceLayout::BatchMajor][self.time()]
    }

    fn last(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let &[data, lengths] = x else {
            return x[0].slice_axis(self.axis, x[0].shape()[self.time()] - 1..);
        };
        sequence_last(data, lengths, self.layout())
    }

    fn reverse(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let &[data, lengths] = x else {
            return x[0].flip(&[self.axis]);
        };
        sequence_reverse(data, lengths, self.layout())
    }
}

impl Mask {
    fn sequences(&self) -> Sequences {
        Sequences {
            use_sequence_length: self.use_sequence_length,
            axis: self.axis,
        }
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let &[data, lengths] = x else {
            return Ok(x[0].clone());
        };
        sequence_mask(data, lengths, self.value, self.sequences().layout())
    }
}

impl Chosen {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        x[0].reshaped(|dims| {
            let (axis, mut shape) = (resolve_axis(self.axis, dims.len())?, Dims::from_slice(dims));
            x[1].expect("index", &[dims[axis]], Some("a flag for each slice"))?;
            shape[axis] = Dim::UNKNOWN;
            Ok(shape)
        })
    }
}

impl ArangeLike {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(self.repeat > 0, Value, "`repeat` must be at least 1, not 0");
        let shape = match (self.axis, x[0].shape.dims()) {
            (None, _) => x[0].shape.clone(),
            (Some(_), None) => PartialShape(Some(Dims::from_elem(Dim::UNKNOWN, 1))),
            (Some(axis), Some(dims)) => {
                Dims::from_elem(dims[resolve_axis(axis, dims.len())?], 1).into()
            }
        };
        Ok(Meta {
            shape,
            dtype: x[0].dtype,
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let dtype = x[0].dtype();
        let number = |value: Scalar| match dtype.is_float() {
            true => Scalar::from(value.to_f64()),
            false => Scalar::from(value.to_i128() as i64),
        };
        let mut counts = with_device(self.ctx.unwrap_or(x[0].device()), || {
            Array::arange(0, rules::size(shape), 1, DType::I64)
        })?;
        if self.repeat > 1 {
            counts = counts.floor_divide(self.repeat)?;
        }
        counts.mul(number(self.step))?.add(number(self.start))
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let on_sequences = |names, summary| {
        define(names, &["data", "sequence_length"], summary).arity(Arity::Optional(1))
    };
    vec![
        on_sequences(&["SequenceMask"], "`value` in place of the steps beyond each sequence's length. The steps lie along `axis`, and the batch along the other of the first two axes.")
            .example("x, nd.array([2, 1]), True", "[[1.0, 2.0], [3.0, 0.0]]").one(|a: &Mask, x| a.sequences().rule(x), Mask::run),
        on_sequences(&["SequenceLast"], "The last step of each sequence along `axis`. Lengths are clipped to between 1 and the number of steps.")
            .example("x, nd.array([2, 1]), True", "[3.0, 2.0]").one(Sequences::last_rule, Sequences::last),
        on_sequences(&["SequenceReverse"], "Each sequence along `axis` in reverse. The steps beyond its length stay where they are.")
            .example("x, nd.array([2, 1]), True", "[[3.0, 2.0], [1.0, 4.0]]").one(Sequences::rule, Sequences::reverse),
        define(&["_contrib_boolean_mask"], &["data", "index"], "The slices along `axis` at which `index` is not zero. The call waits for `index`, on which the shape depends.")
            .example("x, nd.array([0, 1])", "[[3.0, 4.0]]").one(Chosen::rule, |a, x, _| x[0].take(&x[1].flat_nonzero()?, a.axis, IndexMode::Clip)),
        define(&["_contrib_arange_like"], DATA, "Evenly spaced values, each `repeat` times, in the shape of `data` or along its `axis`.")
            .example("x, step=2", "[[0.0, 2.0], [4.0, 6.0]]").one(ArangeLike::rule, ArangeLike::run),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("SequenceMask", &[&[3, 2, 4], &[2]], "use_sequence_length=1"),
    (
        "SequenceLast",
        &[&[3, 2], &[3]],
        "use_sequence_length=1 axis=1",
    ),
    (
        "SequenceReverse",
        &[&[3, 2, 4], &[2]],
        "use_sequence_length=1",
    ),
    ("_contrib_boolean_mask", &[&[3, 2], &[3]], ""),
];
