//! Matrix products.

use ndweave_array::ops::product::contract;
use ndweave_array::sparse::{self, Factor};
use ndweave_array::{Array, Storage};
use ndweave_layout::{Dim, Dims, Result, Tuple, ensure, error, rules};

use super::PAIR;
use crate::attribute::attributes;
use crate::legacy::at_least_one_axis;
use crate::operator::define;
use crate::{Meta, Operator};

attributes! {
    Dot { transpose_a: bool = "False", transpose_b: bool = "False", forward_stype: Option<Storage> = "None" }
}

/// The axis that `dot` sums over, which is the first or the last, and the other extents.
fn split_off<E>(shape: &[E], first: bool) -> (usize, &[E]) {
    let last = shape.len() - 1;
    if first {
        (0, &shape[1..])
    } else {
        (last, &shape[..last])
    }
}

impl Dot {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        x[0].combined(&x[1], |a, b| {
            ensure!(
                !a.is_empty() && !b.is_empty(),
                Shape,
                "an operand has no axes; scale with `*` instead"
            );
            let ((a_axis, rows), (b_axis, columns)) = (
                split_off(a, self.transpose_a),
                split_off(b, !self.transpose_b),
            );
            rules::contracted(a, a_axis, b, b_axis)?;
            Ok(at_least_one_axis(
                rows.iter().chain(columns).copied().collect(),
            ))
        })
    }

    /// The storage type that MXNet gives the result.
    fn storage(&self, x: &[&Array], rank: usize) -> Storage {
        use Storage::{Csr, Dense, RowSparse};
        self.forward_stype
            .unwrap_or(match (x[0].storage(), self.transpose_a, x[1].storage()) {
                (Csr, true, Dense | RowSparse) if !self.transpose_b => RowSparse,
                (Dense, false, Csr) if rank == 2 => Csr,
                _ => Dense,
            })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let storage = self.storage(x, shape.len());
        if x.iter().any(|it| it.is_sparse()) && x.iter().all(|it| it.ndim() <= 2) {
            let (a, b) = (
                Factor::new(x[0], self.transpose_a),
                Factor::new(x[1], self.transpose_b),
            );
            // The product of two vectors has no axes, which no sparse array can be without.
            return match x.iter().all(|it| it.ndim() == 1) {
                true => sparse::product(a, b, Some(Storage::Dense))?
                    .reshape(shape)?
                    .into_storage(storage),
                false => sparse::product(a, b, Some(storage)),
            };
        }
        let end = |first: bool| if first { [0] } else { [-1] };
        let product = contract(
            "dot",
            x[0],
            x[1],
            [&end(self.transpose_a), &end(!self.transpose_b)],
        )?;
        match (product.storage(), storage) {
            (Storage::Dense, Storage::Dense) => Ok(product),
            _ => product
                .into_storage(Storage::Dense)?
                .reshape(shape)?
                .into_storage(storage),
        }
    }

    fn batch_rule(&self, x: &[Meta]) -> Result<Meta> {
        x[0].combined(&x[1], |a, b| {
            let (rank, shapes) = (a.len(), (Tuple(a), Tuple(b)));
            ensure!(
                rank >= 3 && rank == b.len(),
                Shape,
                "{} and {} must have the same number of axes, at least 3",
                shapes.0,
                shapes.1
            );
            rules::same(&a[..rank - 2], &b[..rank - 2]).map_err(|_| {
                error!(
                    Shape,
                    "the leading axes of {} and {} differ; `matmul` broadcasts them",
                    shapes.0,
                    shapes.1
                )
            })?;
            let oriented = |shape: &[Dim], transposed: bool| {
                let mut shape = Dims::from_slice(shape);
                shape[rank - 2..].rotate_left(transposed.into());
                shape
            };
            rules::matmul(
                &oriented(a, self.transpose_a),
                &oriented(b, self.transpose_b),
            )
        })
    }

    fn run_batch(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let oriented = |x: &Array, transposed| x.swap_axes(-1, if transposed { -2 } else { -1 });
        oriented(x[0], self.transpose_a)?.matmul(&oriented(x[1], self.transpose_b)?)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["dot"], PAIR, "The sum of products over the last axis of `lhs` and the first of `rhs`. A transpose flag takes the other end.")
            .sparse()
            .example("x, x, transpose_b=True", "[[5.0, 11.0], [11.0, 25.0]]").one(Dot::rule, Dot::run),
        define(&["batch_dot"], PAIR, "The products of two stacks of matrices.").example("x[None], x[None]", "[[[7.0, 10.0], [15.0, 22.0]]]").one(Dot::batch_rule, Dot::run_batch),
        define(&["matmul"], PAIR, "NumPy's `matmul`, which is the `@` operator: stacks of matrices broadcast.").sparse().example("x, x[0]", "[5.0, 11.0]").one(
            |_: &(), x| x[0].combined(&x[1], |a, b| rules::matmul(a, b).map(at_least_one_axis)),
            |_, x, _| x[0].matmul(x[1]),
        ),
    ]
}
