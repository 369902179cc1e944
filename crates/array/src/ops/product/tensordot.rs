//! Sums of products over any pairs of axes, and the special cases that have names of their own.

use ndweave_layout::{AxisSet, Dims, Result, Shape, Storage, Tuple, ensure, resolve_axis, rules};

use crate::array::{operator, sparse_operator};
use crate::{Array, sparse};

/// The axes that are summed over, in the order given, and the others, in ascending order.
fn split_axes(x: &Array, summed: &[isize]) -> Result<[Dims<usize>; 2]> {
    let others = AxisSet::resolve(summed, x.ndim())?.complement(x.ndim());
    let summed = summed.iter().map(|&axis| resolve_axis(axis, x.ndim()));
    Ok([summed.collect::<Result<_>>()?, others.iter().collect()])
}

fn extents<'a>(x: &'a Array, axes: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    axes.iter().map(|&axis| x.shape()[axis])
}

/// The matrix whose rows run over one list of axes, and whose columns run over the other.
fn as_matrix(name: &'static str, x: &Array, rows: &[usize], columns: &[usize]) -> Result<Array> {
    match (rows, columns) {
        ([0], [1]) => return Ok(x.clone()),
        ([1], [0]) => return Ok(x.transpose()),
        _ => {}
    }
    let order: Dims<_> = rows.iter().chain(columns).copied().collect();
    let x = sparse::fall_back(name, x)?;
    let shape = [rows, columns].map(|axes| extents(&x, axes).product());
    x.view(x.layout().permuted(&order)).reshape(&shape)
}

/// [`Array::tensordot`] under another name, which errors and warnings give.
pub fn contract(name: &'static str, a: &Array, b: &Array, axes: [&[isize]; 2]) -> Result<Array> {
    sparse_operator(name, &[a, b], || {
        let ([of_a, rows], [of_b, columns]) = (split_axes(a, axes[0])?, split_axes(b, axes[1])?);
        ensure!(
            extents(a, &of_a).eq(extents(b, &of_b)),
            Shape,
            "axes {} of {} do not match axes {} of {}",
            Tuple(&of_a),
            Tuple(a.shape()),
            Tuple(&of_b),
            Tuple(b.shape())
        );
        let product =
            as_matrix(name, a, &rows, &of_a)?.matmul(&as_matrix(name, b, &of_b, &columns)?)?;
        let shape: Shape = extents(a, &rows).chain(extents(b, &columns)).collect();
        match product.shape() == &shape[..] {
            true => Ok(product),
            false => product.into_storage(Storage::Dense)?.reshape(&shape),
        }
    })
}

/// The cross product of the vectors along `axis`, which have length 3.
pub fn cross(a: &Array, b: &Array, axis: isize) -> Result<Array> {
    operator("cross", &[a, b], || {
        let lengths = (a.extent(axis)?, b.extent(axis)?);
        ensure!(
            lengths == (3, 3),
            Shape,
            "the vectors must have length 3, not {} and {}",
            lengths.0,
            lengths.1
        );
        let parts = |x: &Array| x.axis_iter(axis).map(Iterator::collect::<Vec<_>>);
        let (p, q) = (parts(a)?, parts(b)?);
        let part = |i: usize, j: usize| p[i].mul(&q[j])?.sub(p[j].mul(&q[i])?);
        Array::stack(&[part(1, 2)?, part(2, 0)?, part(0, 1)?], axis)
    })
}

impl Array {
    /// The sum of products over pairs of axes: `axes[i]` of this array goes with `other_axes[i]` of
    /// the other. The result has the remaining axes of this array, and then those of the other.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, b) = (Array::ones(&[2, 3, 4], DType::F32)?, Array::ones(&[4, 3], DType::F32)?);
    /// assert_eq!(a.tensordot(&b, &[1, 2], &[1, 0])?.to_vec::<f32>()?, [12., 12.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tensordot(&self, other: &Self, axes: &[isize], other_axes: &[isize]) -> Result<Self> {
        contract("tensordot", self, other, [axes, other_axes])
    }

    /// NumPy's `dot`: the sum of products over the last axis of this array and the last but one of
    /// the other, or its only one. If either has no axes, it is the elementwise product. For stacks
    /// of matrices, [`Array::matmul`] is usually what is wanted.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, b) = (Array::from_slice(&[1, 2], &[2])?, Array::from_slice(&[3, 4], &[2])?);
    /// assert_eq!((a.dot(&b)?.item::<i32>()?, a.inner(&b)?.item::<i32>()?), (11, 11));
    /// assert_eq!(a.outer(&b)?.to_vec::<i32>()?, [3, 4, 6, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dot(&self, other: &Self) -> Result<Self> {
        match (self.ndim(), other.ndim()) {
            (0, _) | (_, 0) => self.mul(other),
            (_, 1 | 2) => self.matmul(other),
            _ => contract("dot", self, other, [&[-1], &[-2]]),
        }
        .map_err(|error| error.named("dot"))
    }

    /// The sum of products over the last axis of each array. See [`Array::dot`].
    pub fn inner(&self, other: &Self) -> Result<Self> {
        let has_axes = self.ndim() > 0 && other.ndim() > 0;
        contract(
            "inner",
            self,
            other,
            [if has_axes { &[-1] } else { &[] }; 2],
        )
    }

    /// The matrix of each element of this array times each of the other, both in row-major order.
    /// See [`Array::dot`].
    pub fn outer(&self, other: &Self) -> Result<Self> {
        operator("outer", &[self, other], || {
            self.reshape(&[self.size(), 1])?
                .mul(other.reshape(&[other.size()])?)
        })
    }

    /// The Kronecker product: a block of the other array times each element of this one.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, b) = (Array::from_slice(&[1, 10], &[2])?, Array::from_slice(&[1, 2], &[2])?);
    /// assert_eq!(a.kron(&b)?.to_vec::<i32>()?, [1, 2, 10, 20]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kron(&self, other: &Self) -> Result<Self> {
        operator("kron", &[self, other], || {
            // Each axis of the result is split in two: which block, and where within the block.
            let ones = vec![1; self.ndim().max(other.ndim())];
            let [outer, inner] = [self, other].map(|it| rules::tiled(it.shape(), &ones));
            let blocks: Shape = outer.iter().flat_map(|&extent| [extent, 1]).collect();
            let within: Shape = inner.iter().flat_map(|&extent| [1, extent]).collect();
            let product = self.reshape(&blocks)?.mul(other.reshape(&within)?)?;
            product.reshape(&rules::tiled(&outer, &inner))
        })
    }

    /// The sum of the main diagonal of each matrix, which the last two axes form. For another
    /// diagonal or other axes, sum an [`Array::diagonal`].
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::from_slice(&[1., 2., 3., 4.], &[2, 2])?.trace()?.item::<f64>()?, 5.);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn trace(&self) -> Result<Self> {
        operator("trace", &[self], || self.diagonal(0, -2, -1)?.sum(-1))
    }
}
