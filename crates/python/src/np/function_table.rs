//! The functions of `ndweave.np` that are one call of an operator.
//!
//! An entry is all that such a function needs. `np/_functions.py` builds the public function from it,
//! and `scripts/stubs.py` its stub. It has:
//!
//! - the docstring, whose example the tests run;
//! - NumPy's name and parameters, with `/`, `*` and defaults as Python writes them. The type of a
//!   parameter says which arguments ndweave takes, and NumPy computes a call with any other;
//! - the kind of the result, and after `where` any [`Property`];
//! - the call.
//!
//! [`super::function_entry`] lists the types.

use ndweave_array::{Array, Side};
use pyo3::prelude::*;

use super::composed::multiply;
use super::function_entry::{
    Annotation, ArrayOrScalar, FunctionEntry, Out, Property, Viewed, function_table,
};
use super::values::{ArrayArg, IntoResultObject, IntsArg, Object, ShapeArg};
use crate::error::guard;

function_table! {
    /// The sum of products over the last axis of each.
    ///
    /// >>> np.inner([[1, 2], [3, 4]], [1, 1])
    /// array([3, 7])
    inner(a: ArrayArg, b: ArrayArg, /) -> ArrayOrScalar => a.inner(&b);

    /// The matrix of each element of `a` times each of `b`.
    ///
    /// >>> np.outer([1, 2], [3, 4]).tolist()
    /// [[3, 4], [6, 8]]
    outer(a: ArrayArg, b: ArrayArg, out: Out = None) -> Array => multiply(&a, &b, Array::outer);

    /// The sum of products of all the elements, in row-major order.
    ///
    /// >>> print(np.vdot([[1, 2]], [3, 4]))
    /// 11
    vdot(a: ArrayArg, b: ArrayArg, /) -> ArrayOrScalar => a.conj_if_complex()?.reshape(&[a.size()])?.matmul(&b.reshape(&[b.size()])?);

    /// The Kronecker product: a block of `b` times each element of `a`.
    ///
    /// >>> np.kron([1, 10], [1, 2])
    /// array([ 1,  2, 10, 20])
    kron(a: ArrayArg, b: ArrayArg) -> ArrayOrScalar => multiply(&a, &b, Array::kron);

    /// A view with two axes exchanged.
    ///
    /// >>> np.swapaxes(np.ones((2, 3, 4)), 0, 2).shape
    /// (4, 3, 2)
    swapaxes(a: Viewed, axis1: isize, axis2: isize) -> Array where NoArithmetic => a.swap_axes(axis1, axis2);

    /// A view with some axes reversed, or all.
    ///
    /// >>> np.flip([1, 2, 3])
    /// array([3, 2, 1])
    flip(m: Viewed, axis: Option<IntsArg> = None) -> ArrayOrScalar where NoArithmetic =>
        m.flip(&axis.map_or_else(|| (0..m.ndim() as isize).collect(), |axes| axes.0));

    /// The whole array repeated along each axis.
    ///
    /// >>> np.tile([1, 2], 2)
    /// array([1, 2, 1, 2])
    tile(A: ArrayArg, reps: ShapeArg) -> Array where NoArithmetic => A.tile(&reps);

    /// Each matrix with zeros above diagonal `k`.
    ///
    /// >>> np.tril([[1, 2], [3, 4]]).tolist()
    /// [[1, 0], [3, 4]]
    tril(m: ArrayArg, k: i64 = 0) -> Array where NoArithmetic => m.tril(k);

    /// Each matrix with zeros below diagonal `k`.
    ///
    /// >>> np.triu([[1, 2], [3, 4]]).tolist()
    /// [[1, 2], [0, 4]]
    triu(m: ArrayArg, k: i64 = 0) -> Array where NoArithmetic => m.triu(k);

    /// The row-major positions of the values that are not zero. The call waits for their number.
    ///
    /// >>> np.flatnonzero([[0, 5], [6, 0]])
    /// array([1, 2])
    flatnonzero(a: ArrayArg) -> Array where NoArithmetic => a.flat_nonzero();

    /// For each axis, the coordinates of the values that are not zero. See `flatnonzero`.
    ///
    /// >>> np.nonzero([[0, 5], [6, 0]])
    /// (array([0, 1]), array([1, 0]))
    nonzero(a: ArrayArg) -> Vec<Array> where NoArithmetic => a.nonzero();

    /// For each axis, the coordinates of some row-major positions. The call waits to check them.
    ///
    /// >>> np.unravel_index([5], (2, 3))
    /// (array([1]), array([2]))
    unravel_index(indices: ArrayArg, shape: ShapeArg) -> Vec<ArrayOrScalar> where NoArithmetic, PrefersNumpy, RealOnly =>
        indices.unravel_index(&shape);

    /// The number of each value's bin, for ascending or descending edges. It waits for those.
    ///
    /// >>> np.digitize([0.5, 2], [1, 2, 3])
    /// array([0, 2])
    digitize(x: ArrayArg, bins: ArrayArg, right: bool = False) -> ArrayOrScalar where NoArithmetic, RealOnly =>
        x.digitize(&bins, if right { Side::Before } else { Side::After });

    /// Whether each value is among some others.
    ///
    /// >>> np.isin([1, 2, 3], [3, 1])
    /// array([ True, False,  True])
    isin(element: ArrayArg, test_elements: ArrayArg, assume_unique: bool = False, invert: bool = False) -> Array where NoArithmetic, RealOnly =>
        element.isin(&test_elements).and_then(|found| if invert { found.logical_not() } else { Ok(found) });
}
