//! Products, and division by a triangular matrix.

use ndweave_array::ops::linalg::{
    matrices, mirrored, solution_shape, squares, stacked, transposed, triangle_of,
};
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::{Array, Triangle};
use ndweave_layout::{Dim, Dims, Extent, Result, Tuple, ensure, error, resolve_axis, rules};

use super::{A, A_B, floats};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::sequence::extents;
use crate::{Arity, Meta, Operator};

attributes! {
    Product { transpose_a: bool = "False", transpose_b: bool = "False", alpha: f64 = "1", axis: isize = "-2" }
    ProductAndSum {
        transpose_a: bool = "False", transpose_b: bool = "False", alpha: f64 = "1", beta: f64 = "1", axis: isize = "-2",
    }
    Triangular { transpose: bool = "False", rightside: bool = "False", lower: bool = "True", alpha: f64 = "1" }
    Gram { transpose: bool = "False", alpha: f64 = "1" }
}

fn as_floats(x: &Array) -> Result<Array> {
    x.clone().into_dtype(mean_dtype(x.dtype()))
}

fn turned_if(transpose: bool, x: &Array) -> Result<Array> {
    if transpose {
        transposed(x)
    } else {
        Ok(x.clone())
    }
}

fn scaled(x: Array, alpha: f64) -> Result<Array> {
    if alpha == 1.0 { Ok(x) } else { x.mul(alpha) }
}

/// The same dtype for both, in which their product is a float.
fn promoted(x: &[&Array]) -> Result<[Array; 2]> {
    let dtype = mean_dtype(x[0].dtype().promote(x[1].dtype()));
    Ok([
        x[0].clone().into_dtype(dtype)?,
        x[1].clone().into_dtype(dtype)?,
    ])
}

impl Product {
    /// The position of the rows in an operand or the result.
    fn row_axis(&self, shape: &[Dim]) -> Result<usize> {
        matrices(shape)?;
        let axis = resolve_axis(self.axis, shape.len())?;
        ensure!(
            axis + 1 < shape.len(),
            Value,
            "`axis` is {}, the last of {}, which holds the columns; name that of the rows",
            self.axis,
            Tuple(shape)
        );
        Ok(axis)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let oriented = |shape: &[Dim], transpose: bool| {
            let (mut shape, axis, last) =
                (Dims::from(shape), self.row_axis(shape)?, shape.len() - 1);
            shape[axis..last].rotate_left(1);
            shape[last - 1..].rotate_left(transpose.into());
            Result::<_>::Ok(shape)
        };
        let result = x[0].combined(&x[1], |a, b| {
            let (a, b) = (
                oriented(a, self.transpose_a)?,
                oriented(b, self.transpose_b)?,
            );
            let mut shape = rules::matmul(&a, &b)?;
            let (axis, last) = (self.row_axis(&shape)?, shape.len() - 1);
            shape[axis..last].rotate_right(1);
            Ok(shape)
        })?;
        Ok(result.retyped(mean_dtype))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let [a, b] = promoted(x)?;
        let a = turned_if(self.transpose_a, &a.move_axis(self.axis, -2)?)?;
        let b = turned_if(self.transpose_b, &b.move_axis(self.axis, -2)?)?;
        scaled(a.matmul(&b)?, self.alpha)?.move_axis(-2, self.axis)
    }
}

impl ProductAndSum {
    fn product(&self) -> Product {
        Product {
            transpose_a: self.transpose_a,
            transpose_b: self.transpose_b,
            alpha: self.alpha,
            axis: self.axis,
        }
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let product = self.product().rule(x)?;
        if let Some(shape) = product.shape.dims() {
            x[2].expect("C", shape, Some("that of the product"))?;
        }
        product.unified(&x[2])
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let c = as_floats(x[2])?;
        // As in BLAS, what `C` holds does not matter if `beta` is 0, even if it is NaN.
        let term = match self.beta {
            0.0 => c.full_like(0)?.select(&c, 0)?,
            beta => scaled(c, beta)?,
        };
        self.product().run(x, shape)?.add(term)
    }
}

impl Triangular {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let result = x[0].combined(&x[1], |a, b| {
            let ((stack, [rows, columns]), (_, n)) = (matrices(b)?, squares(a)?);
            let (side, lines) = match self.rightside {
                true => ([columns, rows], "columns"),
                false => ([rows, columns], "rows"),
            };
            ensure!(
                side[0].unify(n).is_some(),
                Shape,
                "`A` has the shape {}, so `B` must have {n} {lines}, not the shape {}",
                Tuple(a),
                Tuple(b)
            );
            let mut shape = solution_shape(a, &stacked(stack, &side))?;
            let last = shape.len() - 1;
            shape[last - 1..].rotate_left(self.rightside.into());
            Ok(shape)
        })?;
        Ok(result.retyped(mean_dtype))
    }

    fn triangle(&self, is_turned: bool) -> Triangle {
        match self.lower != is_turned {
            true => Triangle::Lower,
            false => Triangle::Upper,
        }
    }

    fn multiply(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let [a, b] = promoted(x)?;
        let a = turned_if(self.transpose, &triangle_of(&a, self.triangle(false))?)?;
        let (left, right) = if self.rightside { (b, a) } else { (a, b) };
        scaled(left.matmul(&right)?, self.alpha)
    }

    /// `x a = b` is `aᵀ xᵀ = bᵀ`.
    fn divide(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let is_turned = self.transpose != self.rightside;
        let (a, b) = (
            turned_if(is_turned, x[0])?,
            turned_if(self.rightside, x[1])?,
        );
        let solution = a.solve_triangular(&b, self.triangle(is_turned))?;
        scaled(turned_if(self.rightside, &solution)?, self.alpha)
    }
}

impl Gram {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        floats(&x[0], |shape| {
            let (stack, sides) = matrices(shape)?;
            Ok(stacked(stack, &[sides[usize::from(self.transpose)]; 2]))
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let a = turned_if(self.transpose, &as_floats(x[0])?)?;
        // The two halves of a product may be summed in different orders.
        scaled(mirrored(&a.matmul(&transposed(&a)?)?)?, self.alpha)
    }
}

fn khatri_rao_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    let (mut rows, mut columns, mut dtype) = (Dim::from(1), Dim::UNKNOWN, x[0].dtype);
    for matrix in x {
        let [height, width] = extents(matrix, "args", "(rows, columns)")?;
        columns = columns.unify(width).ok_or_else(|| {
            error!(
                Shape,
                "the matrices must be equally wide, but have {columns} and {width} columns"
            )
        })?;
        rows = rows.times(height);
        dtype = dtype.zip(matrix.dtype).map(|(a, b)| a.promote(b));
    }
    let shape = Dims::from_slice(&[rows, columns]).into();
    Ok(Meta { shape, dtype })
}

fn khatri_rao(_: &(), x: &[&Array], shape: &[usize]) -> Result<Array> {
    x[1..].iter().try_fold(x[0].clone(), |product, next| {
        let rows = product.shape()[0].saturating_mul(next.shape()[0]);
        product
            .expand_dims(1)?
            .mul(*next)?
            .reshape(&[rows, shape[1]])
    })
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_linalg_gemm", "linalg_gemm"], &["A", "B", "C"], "`alpha` times the product of `A` and `B`, plus `beta` times `C`. The rows lie along `axis` and the columns along the last axis.")
            .example("x, x, x, beta=10", "[[17.0, 30.0], [45.0, 62.0]]").one(ProductAndSum::rule, ProductAndSum::run),
        define(&["_linalg_gemm2", "linalg_gemm2"], A_B, "`alpha` times the product of `A` and `B`. The rows lie along `axis` and the columns along the last axis.")
            .example("x, x, transpose_b=True", "[[5.0, 11.0], [11.0, 25.0]]").one(Product::rule, Product::run),
        define(&["_linalg_trmm", "linalg_trmm"], A_B, "`alpha` times the product of a triangle of `A` and `B`, with `A` on the left unless `rightside`.")
            .example("x, x", "[[1.0, 2.0], [15.0, 22.0]]").one(Triangular::rule, Triangular::multiply),
        define(&["_linalg_trsm", "linalg_trsm"], A_B, "As `trmm`, with the inverse of the triangle. A zero on its diagonal is an error.")
            .example("x, x", "[[1.0, 2.0], [0.0, -0.5]]").one(Triangular::rule, Triangular::divide),
        define(&["_linalg_syrk", "linalg_syrk"], A, "`alpha` times the product of `A` and its transpose, which comes first if `transpose`.")
            .example("x", "[[5.0, 11.0], [11.0, 25.0]]").one(Gram::rule, Gram::run),
        define(&["khatri_rao"], &["args"], "The Kronecker products of the matrices' corresponding columns.")
            .arity(Arity::Variadic).example("x, x", "[[1.0, 4.0], [3.0, 8.0], [3.0, 8.0], [9.0, 16.0]]").one(khatri_rao_rule, khatri_rao),
    ]
}
