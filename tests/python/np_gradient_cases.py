"""The entries of gradient_cases.py for the operators behind MXNet's `np`."""

import numpy as np
from gradient_cases import CUBE, PAIRS, WHOLE, Case, M, Uniform, case, each, positive
from ndweave import nd


def npi(names, *cases):
    return each(" ".join(f"_npi_{name}" for name in names.split()), *cases)


def regular(*inputs, **attributes):
    """A call whose first input is a square matrix, or a stack, with eigenvalues well apart."""

    def before(first, *others):
        order = first.shape[-1]
        diagonal = np.diag(3.0 + 2 * np.arange(order)).reshape(
            first.shape[-1 - attributes.get("ind", 1) :]
        )
        return (first + nd.array(diagonal, dtype=first.dtype), *others)

    return Case(inputs, attributes, before=before)


def symmetric(x):
    return regular().before(x + x.swapaxes(1, 2))


AXES = [case(CUBE), case(CUBE, axis=1), case(CUBE, axis=(0, -1), keepdims=True)]
MASK = np.array([1.0, 0, 0, 1])
SQUARES = (2, 3, 3)
POSITIVE_PAIRS = [case(positive(*left), positive(*right)) for left, right in PAIRS]

NP_POINTWISE = {
    **npi(
        """absolute negative square exp expm1 log1p sin cos tan arcsin arccos arctan sinh cosh tanh
        arcsinh arctanh degrees radians""",
        case(M),
    ),
    **npi("sqrt cbrt reciprocal log log2 log10", case(positive(*M))),
    **npi("arccosh", case(Uniform(M, 1.2, 4))),
    **npi("add subtract multiply true_divide mod power ldexp arctan2 hypot", *POSITIVE_PAIRS),
    **npi("copysign", case(M, [1, -1, -1, 1])),
    **npi(
        """add_scalar subtract_scalar rsubtract_scalar multiply_scalar true_divide_scalar
        rtrue_divide_scalar mod_scalar rmod_scalar power_scalar rpower_scalar copysign_scalar
        ldexp_scalar rldexp_scalar arctan2_scalar rarctan2_scalar""",
        case(positive(*M), scalar=2.3, is_int=False),
        case(positive(*M), scalar=3),
    ),
    **npi("nan_to_num", case(M)),
    **npi("where", case(MASK, M, (3, 1))),
    **npi("where_lscalar where_rscalar", case(MASK, M, scalar=2)),
}

NP_MOVES = {
    "_np_copy": [case(M)],
    "_np_reshape": [case(CUBE, newshape=(-1, 6)), case(CUBE, newshape=(4, 6), order="F")],
    "_npx_reshape": [
        case(CUBE, newshape=(-5, -6, 2, -1)),
        case(CUBE, newshape=(-1, -2), reverse=True),
    ],
    "_np_squeeze": [case((1, 3, 1)), case((1, 3, 1), axis=-1)],
    "_np_transpose": [case(CUBE), case(CUBE, axes=(1, 2, 0))],
    "_np_moveaxis": [case(CUBE, source=(0, 1), destination=(2, 0))],
    "_np_roll": [case(CUBE, shift=5), case(CUBE, shift=(1, -2), axis=(0, 2))],
    "_np_diagonal": [case(CUBE, offset=1, axis1=1, axis2=2)],
    "_np_diagflat": [case((2, 2), k=-1)],
    **each("_np_atleast_1d _np_atleast_2d _np_atleast_3d", case((4,), M)),
    **npi("flip", case(CUBE), case(CUBE, axis=1)),
    **npi("rot90", case(CUBE), case(CUBE, k=2, axes=(2, 0))),
    **npi("broadcast_to", case((3, 1), shape=(2, -2, 4))),
    **npi("tril", case(CUBE, k=1), case((4,))),
    **npi("concatenate", case(M, (3, 2), axis=1), case(M, (2,), axis=None)),
    **npi("vstack hstack dstack column_stack", case(M, M), case((4,), (4,))),
    **npi("hsplit", case(M, indices=(0, 1, 3)), case((4,), indices=(), sections=2)),
    **npi(
        "pad",
        *(
            case(M, pad_width="((1, 0), (2, 3))", mode=mode)
            for mode in "constant edge reflect symmetric maximum minimum".split()
        ),
    ),
    **npi("delete", case(M, int_ind=1, axis=0), case(M, step=3), case(M, [2, 0], axis=1)),
    **npi("insert_scalar", case(M, (4,), int_ind=1, axis=0), case(M, val=2, int_ind=-1)),
    **npi("insert_slice", case(M, (3, 2), step=2, axis=1)),
    **npi("insert_tensor", case(M, (3, 2), [4, 1], axis=1), case(M, [4, 1], val=2)),
    **npi("boolean_mask_assign_scalar", case(M, MASK, value=2, start_axis=1)),
    **npi("boolean_mask_assign_tensor", case(M, [1, 0, 1], (2, 4))),
}

NP_REDUCTIONS = {
    **each("_np_sum _np_prod _np_max _np_min _npi_mean _npi_std _npi_var", *AXES),
    "_np_trace": [case(CUBE, offset=1, axis1=1, axis2=2)],
}

NP_RANDOM = {
    **npi(
        "normal normal_n",
        case(M, positive(4), dtype="float64"),
        case(M, scale=2, size=(2, *M), dtype="float64"),
    ),
    **npi("logistic gumbel", case(M, positive(4)), case(positive(*M), loc=1)),
    **npi("exponential rayleigh weibull pareto powerd", case(positive(4), size=M)),
}

NP = {
    **NP_POINTWISE,
    **NP_MOVES,
    **NP_REDUCTIONS,
    **NP_RANDOM,
    **npi("average", case(M, positive(4), axis=1, returned=True), case(M, weighted=False)),
    **npi("percentile", case(M, q_scalar=30, axis=1), case(M, [20, 70])),
    **npi("diff", case(M, n=2), case(M, axis=0)),
    **npi("ediff1d", case(M, (2,), to_begin_arr_given=True, to_end_scalar=2)),
    **each("_np_dot _npi_matmul", case(CUBE, (4, 2)), case(M, (4,))),
    **npi("tensordot", case(CUBE, (4, 2), a_axes_summed=(2, 0), b_axes_summed=(0, 1))),
    **npi("tensordot_int_axes", case(CUBE, M, axes=2)),
    **npi("einsum", case(CUBE, (4, 2), subscripts="bij,jb->i")),
    **npi("polyval", case((3,), M)),
    **npi("norm", case(CUBE, flag=-2), case(CUBE, ord=3, axis=1), case(M, ord=1), case(M, flag=2)),
    **npi("svd pinv_scalar_rcond", regular(SQUARES)),
    **npi("eig eigh eigvals eigvalsh", Case((SQUARES,), {}, before=symmetric)),
    **npi("pinv", regular(SQUARES, [1e-9, 1e-9])),
    **npi("solve", regular(SQUARES, (2, 3)), regular(SQUARES, (2, 3, 2))),
    **npi("tensorinv", regular((2, 2, 4), ind=2)),
    **npi("tensorsolve", regular((3, 3), (3,))),
}

NP_COMPARISONS = "equal not_equal less less_equal greater greater_equal"
NP_POINTWISE_WITH_ZERO_GRADIENT = {
    **npi(
        "sign floor ceil trunc fix rint isnan isinf isfinite isposinf isneginf logical_not", case(M)
    ),
    **npi(NP_COMPARISONS, case(M, (4,))),
    **npi(" ".join(f"{name}_scalar" for name in NP_COMPARISONS.split()), case(M, scalar=0.5)),
    **npi("bitwise_and bitwise_or bitwise_xor lcm", case(WHOLE, WHOLE[::-1])),
    **npi(
        "bitwise_and_scalar bitwise_or_scalar bitwise_xor_scalar lcm_scalar", case(WHOLE, scalar=6)
    ),
    **npi("bitwise_not", case(WHOLE)),
    **npi("rcopysign_scalar", case(M, scalar=2)),
    **npi("around", case(M, decimals=1)),
    **npi("where_scalar2", case(MASK, x=1, y=2)),
}
NP_RANDOM_WITH_ZERO_GRADIENT = {
    **npi("uniform uniform_n gamma", case(positive(*M), Uniform((4,), 2, 3))),
    **npi("bernoulli", case(Uniform(M, 0, 1)), case(M, is_logit=True)),
    **npi("choice", *(case(positive(4), a=4, size=3, weighted=True, replace=it) for it in (0, 1))),
    **npi("multinomial", case(Uniform((4,), 0, 0.3), n=5, size=2)),
}
NP_WITH_ZERO_GRADIENT = {
    **NP_POINTWISE_WITH_ZERO_GRADIENT,
    **NP_RANDOM_WITH_ZERO_GRADIENT,
    **each("_np_all _np_any _npi_argmax _npi_argmin", case(M), case(M, axis=1)),
    **each("_npx_nonzero _npx_constraint_check", case(M)),
    **npi("unique", case(M, return_inverse=True, return_counts=True), case(M, axis=0)),
    **npi("bincount", case(WHOLE[0], minlength=6)),
    **npi("full_like", case(M, fill_value=2)),
    **npi("diag_indices_from", case((3, 3))),
    **npi("share_memory", case(M, M)),
}

NP_WITHOUT_INPUTS = {
    **npi("eye", case(N=3, M=4, k=1)),
    **npi("identity", case(shape=(3, 3))),
    **npi("indices", case(dimensions=M)),
    **npi("logspace", case(start=0, stop=2, num=5)),
    **npi("hanning hamming blackman", case(M=7)),
}
