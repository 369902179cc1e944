//! Operators whose positions come from an array.

use ndweave_array::elementwise::Arg;
use ndweave_array::ops::gather::{Selection, as_indices};
use ndweave_array::ops::shape::{ravel_unchecked, unravel_unchecked};
use ndweave_array::sparse::fall_back;
use ndweave_array::{Array, IndexMode};
use ndweave_layout::{
    AxisSet, DType, Dim, Dims, Extent, PartialShape, Result, Scalar, Shape, Tuple, ensure, error,
    resolve_axis, rules,
};

use super::create::zeros_beside;
use super::{DATA, Ints};
use crate::attribute::{attributes, choices};
use crate::legacy::{at_least_one_axis, position_dtype};
use crate::operator::define;
use crate::{Meta, Operator};

choices! {
    pub(super) Mode { Clip = "clip", Raise = "raise", Wrap = "wrap" }
}

attributes! {
    Take { axis: isize = "0", mode: Mode = "clip" }
    Pick { axis: isize = "-1", keepdims: bool = "False", mode: Mode = "clip" }
    OneHot { depth: usize, on_value: Scalar = "1", off_value: Scalar = "0", dtype: DType = "float32" }
    Scatter { shape: Shape }
    Ravel { shape: Ints }
}

#[doc(hidden)]
impl From<Mode> for IndexMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Clip => Self::Clip,
            Mode::Raise => Self::Checked,
            Mode::Wrap => Self::Wrap,
        }
    }
}

fn take_rule(a: &Take, x: &[Meta]) -> Result<Meta> {
    x[0].reshaped_with(&x[1], |dims, indices| {
        let axis = resolve_axis(a.axis, dims.len())?;
        Ok(dims[..axis]
            .iter()
            .chain(indices)
            .chain(&dims[axis + 1..])
            .copied()
            .collect())
    })
}

impl Pick {
    const IN_EACH_ROW: Self = Self {
        axis: -1,
        keepdims: false,
        mode: Mode::Clip,
    };

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        x[0].reshaped(|dims| {
            let shape = rules::reduced(
                dims,
                AxisSet::resolve(&[self.axis], dims.len())?,
                self.keepdims,
            );
            if let Some(index) = x[1].shape.dims() {
                let (needed, given) = (rules::size(&shape), Tuple(index));
                let fits = needed.unify(rules::size(index)).is_some();
                ensure!(
                    fits,
                    Shape,
                    "picking along axis {} of {} needs {needed} indices, not the shape {given}",
                    self.axis,
                    Tuple(dims)
                );
            }
            Ok(at_least_one_axis(shape))
        })
    }

    /// `per_line`, which has one element for each line of `data` along the axis, in its rank.
    fn aligned(&self, data: &Array, per_line: &Array) -> Result<Array> {
        per_line.reshape(&rules::reduced(
            data.shape(),
            AxisSet::resolve(&[self.axis], data.ndim())?,
            true,
        ))
    }

    fn run(&self, x: &[&Array]) -> Result<Array> {
        Selection::along(x[0], &self.aligned(x[0], x[1])?, self.axis)?
            .gather("pick", self.mode.into())
    }
}

/// The shape of the elements of `data` that the coordinates along the first axis of `indices` select.
fn selected(data: &Meta, indices: &Meta) -> Result<Meta> {
    let (Some(dims), Some(given)) = (data.shape.dims(), indices.shape.dims()) else {
        return Ok(Meta {
            shape: PartialShape::UNKNOWN,
            ..data.clone()
        });
    };
    let refusal = || {
        error!(
            Shape,
            "the first axis of the indices {} must hold 1 to {} coordinates, for the shape {}",
            Tuple(given),
            dims.len(),
            Tuple(dims)
        )
    };
    let (count, points) = given.split_first().ok_or_else(refusal)?;
    let rest = count
        .0
        .map(|count| dims.get(count..).filter(|_| count > 0).ok_or_else(refusal))
        .transpose()?;
    Ok(Meta {
        shape: PartialShape(rest.map(|rest| points.iter().chain(rest).copied().collect())),
        ..data.clone()
    })
}

fn coordinates(indices: &Array) -> Result<Vec<Array>> {
    let indices = as_indices(indices)?;
    (0..indices.shape()[0] as i64)
        .map(|axis| indices.at(axis))
        .collect()
}

impl Scatter {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let result = Meta {
            shape: self.shape[..].into(),
            dtype: x[0].dtype,
        };
        selected(&result, &x[1])?.unified(&x[0]).map_err(|error| {
            error!(
                Shape,
                "`data` needs one value for each selected element: {error}"
            )
        })?;
        Ok(result)
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let result = zeros_beside(x[0], shape)?;
        Selection::leading(&result, coordinates(x[1])?)?.scatter(
            "scatter_nd",
            Arg::Array(x[0]),
            IndexMode::Checked,
        )?;
        Ok(result)
    }
}

impl Ravel {
    /// The extents after the first, which does not affect a position and may be -1.
    fn inner(&self) -> Result<Shape> {
        let inner: Option<Shape> = self
            .shape
            .iter()
            .skip(1)
            .map(|&extent| usize::try_from(extent).ok().filter(|&n| n > 0))
            .collect();
        let inner = inner.filter(|_| {
            self.shape
                .first()
                .is_some_and(|&first| first > 0 || first == -1)
        });
        inner.ok_or_else(|| {
            error!(
                Value,
                "`shape` needs positive extents, of which the first may be -1, not {}",
                Tuple(&self.shape)
            )
        })
    }

    fn ravel_rule(&self, x: &[Meta]) -> Result<Meta> {
        let size = rules::size(&self.inner()?).times(self.shape[0].unsigned_abs());
        let meta = x[0].reshaped(|dims| {
            let fits = dims
                .first()
                .is_some_and(|count| count.unify(self.shape.len().into()).is_some());
            ensure!(
                fits,
                Shape,
                "the first axis of {} must hold one coordinate for each axis of {}",
                Tuple(dims),
                Tuple(&self.shape)
            );
            Ok(at_least_one_axis(dims[1..].into()))
        })?;
        Ok(meta.retyped(|dtype| position_dtype(dtype, size.into())))
    }

    fn ravel(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let coordinates = coordinates(&x[0].detach())?;
        ravel_unchecked(&coordinates[0], &coordinates[1..], &self.inner()?)
    }

    fn unravel(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let positions = x[0].detach().astype(DType::I64)?;
        Array::stack(&unravel_unchecked(positions, &self.inner()?)?, 0)
    }
}

fn appended(dims: &[Dim], extent: usize) -> Result<Dims<Dim>> {
    rules::inserted(dims, -1, extent.into())
}

pub(super) fn definitions() -> Vec<Operator> {
    let in_each_row = &Pick::IN_EACH_ROW;
    vec![
        define(&["take"], &["a", "indices"], "The slices at `indices` along `axis`. `mode` says what an index out of range means.")
            .method()
            .sparse()
            .example("x, nd.array([1, 1])", "[[3.0, 4.0], [3.0, 4.0]]").one(take_rule, |a, x, _| x[0].take(&fall_back("take", x[1])?, a.axis, a.mode.into())),
        define(&["pick", "choose_element_0index"], &["data", "index"], "One element from each line along `axis`, at the position that `index` gives.")
            .method()
            .example("x, nd.array([1, 0])", "[2.0, 3.0]").one(Pick::rule, |a, x, _| a.run(x)),
        define(&["batch_take"], &["a", "indices"], "One element from each row, at the position that `indices` gives.")
            .example("x, nd.array([1, 0])", "[2.0, 3.0]").one(move |_: &(), x| in_each_row.rule(x), |_, x, _| in_each_row.run(x)),
        define(&["fill_element_0index"], &["lhs", "mhs", "rhs"], "`lhs` with `mhs[i]` at position `rhs[i]` of each row `i`.").example("x, nd.zeros(2), nd.array([1, 0])", "[[1.0, 0.0], [0.0, 4.0]]").one(
            move |_: &(), x| in_each_row.rule(x).and(in_each_row.rule(&[x[0].clone(), x[2].clone()])).map(|_| x[0].clone()),
            |_, x, _| {
                let result = x[0].copy()?;
                result.put_along_axis(&in_each_row.aligned(x[0], x[2])?, in_each_row.aligned(x[0], x[1])?, -1)?;
                Ok(result)
            },
        ),
        define(&["one_hot"], &["indices"], "A new last axis of length `depth`, with `on_value` at each index and `off_value` elsewhere.").method().example("x[0], 3", "[[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]").one(
            |a: &OneHot, x| Ok(x[0].reshaped(|dims| appended(dims, a.depth))?.of(a.dtype)),
            |a, x, _| x[0].one_hot(a.depth, a.on_value, a.off_value, a.dtype),
        ),
        define(&["gather_nd"], &["data", "indices"], "The elements or slices whose leading coordinates lie along the first axis of `indices`.").example("x, nd.array([[0, 1], [1, 1]])", "[2.0, 4.0]").one(
            |_: &(), x| selected(&x[0], &x[1])?.reshaped(|dims| Ok(at_least_one_axis(dims.into()))),
            |_, x, _| Selection::leading(x[0], coordinates(x[1])?)?.gather("gather_nd", IndexMode::Checked),
        ),
        define(&["scatter_nd"], &["data", "indices"], "Zeros of `shape`, with `data` where `gather_nd` would read it.").example("x[1], nd.array([[2, 0]]), (3,)", "[4.0, 0.0, 3.0]").one(Scatter::rule, Scatter::run),
        define(&["_ravel_multi_index", "ravel_multi_index"], DATA, "The row-major positions in `shape` of the coordinates along the first axis.")
            .example("x, (5, 10)", "[13.0, 24.0]").one(Ravel::ravel_rule, Ravel::ravel),
        define(&["_unravel_index", "unravel_index"], DATA, "The coordinates, along a new first axis, of row-major positions in `shape`.").example("x[1], (3, 2)", "[[1.0, 2.0], [1.0, 0.0]]").one(
            |a: &Ravel, x| a.inner().and(x[0].reshaped(|dims| rules::inserted(dims, 0, a.shape.len().into()))),
            Ravel::unravel,
        ),
    ]
}
