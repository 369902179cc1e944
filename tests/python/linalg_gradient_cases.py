"""The entries of gradient_cases.py for `nd.linalg`."""

import itertools

from gradient_cases import Case, each
from ndweave import nd

SQUARES, TALL, WIDE = (2, 3, 3), (2, 5, 3), (2, 3, 4)


def on(*shapes, before=None, after=None, **attributes):
    return Case(shapes, attributes, before=before, after=after)


def regular(a, *others):
    return a + 4 * nd.eye(a.shape[-1], dtype="float64"), *others


def symmetric(a):
    """Positive definite, with eigenvalues that are well apart."""
    return [a + a.swapaxes(-1, -2) + nd.diag(nd.arange(6, 20, 6, dtype="float64"))]


def spread(a):
    """With singular values that are well apart."""
    rows, columns = a.shape[-2:]
    return [a + nd.eye(rows, columns, dtype="float64") * 4 * (1 + nd.arange(columns))]


def projection(vectors):
    return vectors @ vectors.swapaxes(-1, -2)


TRIANGULAR = [
    on(
        SQUARES,
        TALL if right else WIDE,
        before=regular,
        transpose=turn,
        rightside=right,
        lower=low,
        alpha=2,
    )
    for turn, right, low in itertools.product([False, True], repeat=3)
]

LINALG = {
    "linalg_gemm": [on(TALL, WIDE, (2, 5, 4), alpha=2, beta=beta) for beta in (-3, 0)],
    "linalg_gemm2": [
        on(TALL, (3, 4)),
        on(WIDE, (5, 3, 2), transpose_a=True, transpose_b=True, axis=0),
    ],
    "linalg_syrk": [on(WIDE, alpha=2), on(WIDE, transpose=True)],
    "khatri_rao": [on((2, 3), (4, 3), (2, 3))],
    **each("linalg_trmm linalg_trsm", *TRIANGULAR),
    **each(
        "linalg_potrf linalg_potri",
        *(on(SQUARES, before=symmetric, lower=low) for low in (True, False)),
    ),
    **each(
        "linalg_inverse linalg_det linalg_slogdet linalg_sumlogdiag",
        on(SQUARES, before=regular),
        on((4, 4), before=regular),
    ),
    "linalg_solve": [
        on(a, b, before=regular)
        for a, b in [(SQUARES, WIDE), (SQUARES, (3,)), ((3, 3), WIDE), (SQUARES, (4, 1, 3, 2))]
    ],
    "linalg_syevd": [on(SQUARES, before=symmetric)],
    "linalg_gelqf": [on(shape, before=spread) for shape in (SQUARES, TALL, WIDE)],
    # Of the vectors that complete a basis, only the span is defined.
    "linalg_qr": [
        *(on(shape, before=spread) for shape in (SQUARES, TALL, WIDE)),
        on(
            TALL,
            before=spread,
            mode="complete",
            after=lambda q, r: [q[..., :3], projection(q[..., 3:]), r],
        ),
    ],
    "linalg_svd": [
        *(on(shape, before=spread) for shape in (SQUARES, TALL, WIDE)),
        on(TALL, before=spread, compute_uv=False),
        on(
            TALL,
            before=spread,
            full_matrices=True,
            after=lambda u, s, vt: [projection(u[..., 3:]), s, vt],
        ),
        on(WIDE, before=spread, full_matrices=True),
    ],
    **each("linalg_extractdiag linalg_extracttrian", *(on(SQUARES, offset=k) for k in (-1, 0, 2))),
    **each("linalg_makediag linalg_maketrian", *(on((2, 6), offset=k) for k in (-1, 0, 2))),
}
