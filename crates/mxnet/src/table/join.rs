//! Operators that build a larger array from copies.

use ndweave_array::{Array, Padding};
use ndweave_layout::{Dims, Extent, Result, Scalar, Tuple, ensure, resolve_axis, rules};

use super::DATA;
use super::order::{along, along_rule};
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::sparse::only_csr;
use crate::{Arity, Meta, Operator};

choices! {
    Border { Constant = "constant", Edge = "edge", Reflect = "reflect" }
}

attributes! {
    pub(super) Concat { dim: isize = "1" }
    Stack { axis: isize = "0" }
    Tile { reps: Dims<usize> }
    Repeat { repeats: usize, axis: Option<isize> = "None" }
    Pad { mode: Border, pad_width: Dims<usize>, constant_value: Scalar = "0" }
}

impl Pad {
    fn widths(&self) -> Result<Vec<(usize, usize)>> {
        let (pairs, rest) = self.pad_width.as_chunks();
        ensure!(
            rest.is_empty(),
            Value,
            "`pad_width` needs two widths for each axis, not {}",
            Tuple(&self.pad_width)
        );
        Ok(pairs
            .iter()
            .map(|&[before, after]| (before, after))
            .collect())
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let padding = match self.mode {
            Border::Constant => Padding::Constant(self.constant_value),
            Border::Edge => Padding::Edge,
            Border::Reflect => Padding::Reflect,
        };
        let widths = self.widths()?;
        // MXNet mirrors an axis only once, where NumPy goes on for as long as it takes.
        for (axis, (&(before, after), &extent)) in widths.iter().zip(x[0].shape()).enumerate() {
            let (width, most) = (before.max(after), extent.saturating_sub(1));
            ensure!(
                padding != Padding::Reflect || width <= most,
                Value,
                "axis {axis} has length {extent}, so Reflect can add at most {most} elements, not {width}"
            );
        }
        x[0].pad(&widths, padding)
    }
}

impl Concat {
    pub fn axis(&self) -> isize {
        self.dim
    }
}

pub(super) fn concat_rule(a: &Concat, x: &[Meta]) -> Result<Meta> {
    let first = x[0].reshaped(|dims| resolve_axis(a.dim, dims.len()).map(|_| dims.into()))?;
    x[1..].iter().try_fold(first, |joined, next| {
        joined.combined(next, |joined, next| rules::joined(joined, next, a.dim))
    })
}

fn stack_rule(a: &Stack, x: &[Meta]) -> Result<Meta> {
    let each = x[1..]
        .iter()
        .try_fold(x[0].clone(), |each, next| each.unified(next))?;
    each.reshaped(|dims| rules::inserted(dims, a.axis, x.len().into()))
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Concat", "concat"], DATA, "The arrays joined along the existing axis `dim`.")
            .sparse()
            .arity(Arity::Variadic)
            .example("x, x, dim=1", "[[1.0, 2.0, 1.0, 2.0], [3.0, 4.0, 3.0, 4.0]]").one(concat_rule, |a, x, _| only_csr(Array::concatenate(x, a.dim)?)),
        define(&["_rnn_param_concat"], DATA, "`concat`, as Gluon uses it to make the parameters of `RNN`.")
            .arity(Arity::Variadic).one(concat_rule, |a, x, _| Array::concatenate(x, a.dim)),
        define(&["stack", "_npi_stack"], DATA, "Arrays of one shape joined along a new `axis`.")
            .arity(Arity::Variadic)
            .example("x[0], x[1], axis=1", "[[1.0, 3.0], [2.0, 4.0]]").one(stack_rule, |a, x, _| Array::stack(x, a.axis)),
        define(&["tile"], DATA, "The whole array repeated `reps` times along each axis.")
            .method()
            .example("x, (1, 2)", "[[1.0, 2.0, 1.0, 2.0], [3.0, 4.0, 3.0, 4.0]]").one(|a: &Tile, x| x[0].reshaped(|dims| Ok(rules::tiled(dims, &a.reps))), |a, x, _| x[0].tile(&a.reps)),
        define(&["repeat"], DATA, "Each element repeated along `axis`, or in the flattened array.").method().example("x, 2, axis=1", "[[1.0, 1.0, 2.0, 2.0], [3.0, 3.0, 4.0, 4.0]]").one(
            |a: &Repeat, x| Ok(along_rule(&x[0], a.axis, |extent| Ok(extent.times(a.repeats.into())))?.0),
            |a, x, _| along(x[0], a.axis).and_then(|(x, axis)| x.repeat(a.repeats, axis)),
        ),
        define(&["Pad", "pad"], DATA, "The array with a border. `pad_width` holds the widths before and after each axis in turn.")
            .method()
            .example("x, 'edge', (0, 0, 1, 0)", "[[1.0, 1.0, 2.0], [3.0, 3.0, 4.0]]").one(|a: &Pad, x| x[0].reshaped(|dims| rules::padded(dims, &a.widths()?)), Pad::run),
    ]
}
