"""Functions of complex arrays whose gradients `test_complex_gradients.py` checks.

Each entry is an expression in `z` and `w`, which are complex, and `x`, which is real.
All are 3 by 3.
"""

UNARY = """
    negative conj abs sign square reciprocal sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan
    arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh angle real imag
"""
ELEMENTWISE = [
    *(f"np.{name}(z)" for name in UNARY.split()),
    *(f"{a} {sign} {b}" for sign in ("+", "-", "*", "/", "**") for a, b in ("zw", "zx", "xz")),
    *("z * (2 - 1j)", "1j / z", "x * 1j", "z ** 3", "z ** 5", "z ** -2", "z ** 0.3", "2j ** x"),
    *("z * w[0]", "z[:, :1] * x", "np.where(x > 1, z, w)", "np.where(x > 1, x, z)"),
    "z.astype('complex128') + x.astype('complex128')",
]
MOVING = [
    *("z.real * z.imag.T", "z[1:].imag[:, ::-1]", "z[[2, 0, 2]]", "z[x > 1]", "np.sort(z)"),
    *("np.concatenate([z, x])", "np.roll(z, 1)", "np.tril(z)", "np.pad(z, 1)", "z.real[[0, 0]]"),
    *("written(z, 'y.real = x')", "written(z, 'y.imag[1:] *= x[1:]')", "written(z, 'y[0] = w[1]')"),
    *("written(z, 'y[[0, 2]] = x[:2]')", "written(z, 'y *= w')", "written(z, 'y.real += y.imag')"),
    "written(np.ones((3, 3), complex), 'y.imag = x; y *= z')",
]
REDUCING = [
    *(f"np.{name}(z, 1)" for name in ("sum", "prod", "mean", "var", "std", "cumsum", "cumprod")),
    *("z.prod()", "np.linalg.norm(z)", "np.linalg.norm(z, 1)", "np.cov(z)", "np.corrcoef(z)"),
]
PRODUCTS = [
    *("z @ w", "z @ x", "x @ z", "z.T @ w[0]", "z[0] @ w[1]", "np.vdot(z, w)", "np.outer(z, w)"),
    *("np.einsum('ij,kj,k->i', z, w, x[0])", "np.tile(z, (4, 4)) @ np.tile(w, (4, 3))"),
    *("np.convolve(z[0], w[0])", "np.correlate(z[0], w[0], 'full')"),
]
# Vectors are unique only up to their angles, so these use what does not depend on those.
LINALG = [
    *("solve(z + 3 * np.eye(3), w)", "inv(z + 3 * np.eye(3))", "det(z)", "slogdet(z).sign"),
    *("slogdet(z).logabsdet", "cholesky(z @ z.conj().T + np.eye(3))", "qr(z).Q", "qr(z[:2]).R"),
    *("qr(z[:, :2], 'complete').R", "eigvalsh(z + z.conj().T)", "svdvals(z[:2])", "pinv(z[:2])"),
    *("lstsq(z[:, :2], w, None)[0]", "matrix_power(z, 3)"),
]
SPECTRAL = [
    "projector(np.linalg.eigh(z + z.conj().T).eigenvectors[:, 0])",
    *(f"polar(np.linalg.svd({it}, full_matrices=False))" for it in ("z", "z[:2]", "z[:, :2]")),
    *(f"np.exp(np.linalg.eigvals({it})).sum()" for it in ("z", "x - 2 * x.T")),
    *(f"weighted_projectors(*np.linalg.eig({it}))" for it in ("z", "x - 2 * x.T")),
]
FOURIER = [
    *(
        f"np.fft.{name}({given}, {n}, 0, '{norm}')"
        for name, given in [
            *(("fft", "z"), ("fft", "x"), ("ifft", "z"), ("rfft", "x")),
            *(("irfft", "z"), ("hfft", "z"), ("ihfft", "x")),
        ]
        for n, norm in [
            (1, "backward"),
            (2, "ortho"),
            (3, "forward"),
            (4, "ortho"),
            (7, "backward"),
        ]
    ),
    *("np.fft.fft2(z)", "np.fft.ifftn(z, (2, 5), (1, 0))", "np.fft.rfft2(x)", "np.fft.irfft2(z)"),
    *("np.fft.fftshift(z)", "np.fft.fft(z[:0]).sum() + z", "np.fft.fft(z[:, :0], 2) + w[:, :2]"),
]
CASES = [
    *ELEMENTWISE,
    *MOVING,
    *REDUCING,
    *PRODUCTS,
    *(f"np.linalg.{it}" for it in LINALG),
    *SPECTRAL,
    *FOURIER,
]
