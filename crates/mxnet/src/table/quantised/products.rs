//! Quantised convolution and the quantised dense layer.

use ndweave_array::Array;
use ndweave_array::nn::along_axis;
use ndweave_array::ops::quantised::saturating_round;
use ndweave_layout::{DType, Result, ensure};

use super::for_inference;
use crate::attribute::Attributes;
use crate::operator::{Metas, define};
use crate::ranges::{Levels, Range, expect_bytes, with_range};
use crate::table::nn::{Convolution, FullyConnected, Product};
use crate::{Arity, Meta, Operator, Outputs};

/// How many inputs come before the ranges, which are two for each.
fn operands(layer: &impl Product) -> usize {
    2 + usize::from(layer.has_bias())
}

fn rule(layer: &impl Product, x: &[Meta]) -> Result<Metas> {
    ensure!(
        x.len() == 3 * operands(layer),
        Argument,
        "it takes `data`, `weight`, a `bias` unless no_bias=True, and then the two ends of each one's range, not {} arrays",
        x.len()
    );
    let (integers, ends) = x.split_at(operands(layer));
    integers[1..]
        .iter()
        .for_each(|it| it.demand_dtype(Some(DType::I8)));
    let mut named = ["data", "weight", "bias"].into_iter().zip(integers);
    named.try_for_each(|(name, input)| expect_bytes(name, input))?;
    with_range(layer.float_rule(integers)?.of(DType::I32), ends)
}

fn run(layer: &impl Product, x: &[&Array]) -> Result<Outputs> {
    let ends = &x[operands(layer)..];
    let (data, weight) = (Range::given(ends)?, Range::given(&ends[2..])?);
    let (mut sums, axis) = layer.sums(x[0], x[1])?;
    if layer.has_bias() {
        let bias = Range::given(&ends[4..])?.dequantise(x[2])?;
        let bias = bias.mul(data.scale(x[0].dtype(), Levels::Centred)?)?;
        let bias = bias.mul(weight.scale(x[1].dtype(), Levels::Centred)?)?;
        let bias = along_axis(&bias.trunc()?.astype(DType::F64)?, axis, sums.ndim())?;
        sums = saturating_round(&sums.add(bias)?, DType::I32)?;
    }
    Range::of_products([(&data, x[0].dtype()), (&weight, x[1].dtype())])?.after(sums)
}

fn definition<A: Attributes + Product>(
    names: &'static [&'static str],
    summary: &'static str,
    example: [&'static str; 2],
) -> Operator {
    const INPUTS: &[&str] = &[
        "data",
        "weight",
        "bias",
        "min_data",
        "max_data",
        "min_weight",
        "max_weight",
        "min_bias",
        "max_bias",
    ];
    define(names, INPUTS, summary)
        .arity(Arity::Optional(INPUTS.len() - 2))
        .example(example[0], example[1])
        .several(|a: &A, x| rule(a, x), for_inference(|a: &A, x| run(a, x)))
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        definition::<Convolution>(
            &["_contrib_quantized_conv"],
            "`Convolution` of quantised integers, as int32, and the ends of its range.",
            [
                "x[None].astype('int8'), nd.ones((1, 2, 1), dtype='int8'), *nd.array([0, 127, 0, 127]), kernel=1, num_filter=1, no_bias=True",
                "[[[[4, 6]]], [-2147483648.0], [2147483648.0]]",
            ],
        ),
        definition::<FullyConnected>(
            &["_contrib_quantized_fully_connected"],
            "`FullyConnected` of quantised integers, as int32, and the ends of its range.",
            [
                "x.astype('int8'), nd.ones((1, 2), dtype='int8'), *nd.array([0, 127, 0, 127]), num_hidden=1, no_bias=True",
                "[[[3], [7]], [-2147483648.0], [2147483648.0]]",
            ],
        ),
    ]
}
