"""Expressions for `mx.sym.np`, which NumPy and MXNet can evaluate too, and the arrays in them."""

import numpy

_rng = numpy.random.default_rng(0)


def _uniform(low, high, *shape):
    return _rng.uniform(low, high, shape).astype("float32")


def listed(text):
    return [it.strip() for it in text.strip().replace("\n", ";").split(";")]


ARRAYS = {
    "m": _uniform(-0.9, 0.9, 3, 4),
    "n": _uniform(-0.9, 0.9, 3, 4),
    "p": _uniform(1.2, 3, 3, 4),
    "v": _uniform(0.5, 2, 4),
    "s": _uniform(0.5, 2),
    "c": _uniform(-2, 2, 2, 3, 4),
    "q": _uniform(-0.5, 0.5, 2, 4, 4) + 3 * numpy.eye(4, dtype="float32"),
    "t": (_uniform(-0.5, 0.5, 6, 6) + 3 * numpy.eye(6, dtype="float32")).reshape(2, 3, 6),
    "odd": numpy.array([numpy.nan, numpy.inf, -numpy.inf, 0, 2.5], "float32"),
    "i": numpy.array([[4, 6, 2, 9], [1, 0, 15, 6]], "int32"),
    "j": numpy.array([2, 0, 2], "int64"),
    "b": numpy.array([True, False, False, True]),
}

_UNARY = """abs absolute arccos arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1
    fix floor log1p negative radians reciprocal rint sign sin sinh square tan tanh trunc"""
_BINARY = "add subtract multiply divide mod power hypot maximum minimum"
_COMPARISONS = "equal not_equal less less_equal greater greater_equal"

# NumPy gives the same values, and MXNet the same gradients.
DIFFERENTIATED = [
    *(f"np.{name}(m)" for name in _UNARY.split()),
    *(f"np.{name}(p)" for name in "arccosh log log2 log10 sqrt".split()),
    *(f"np.{name}({it})" for name in _BINARY.split() for it in ("p, v", "p, 1.7", "1.7, p")),
    *listed("""
    -m + np.abs(n) * 2 - s ** 2 / p
    np.clip(m, -0.5, None)
    np.where(b, m, v); np.arctan2(p, v); np.arctan2(p, 1.7)
    np.nan_to_num(m)
    m.sum(); c.sum((0, -1), keepdims=True); np.sum(m, ()); s.sum()
    np.prod(p, 1); c.mean(); c.mean(1); np.max(c, (0, 2)); c.min(); np.cumsum(c, 1)
    np.average(m, 1, v); np.average(m)
    np.copy(m); c.reshape(4, -1); np.reshape(s, (1, 1)); np.ravel(c); np.squeeze(c[:1])
    np.expand_dims(s, 0); c.T; c.transpose(1, 2, 0); np.swapaxes(c, 0, 1)
    np.moveaxis(c, (0, 1), (2, 0)); np.flip(c); np.flip(c, (0, 2)); np.fliplr(m)
    np.roll(c, 5); np.roll(c, (1, -2), (0, 2))
    np.broadcast_to(v, (2, 3, 4)); np.tile(m, (2, 1, 2)); np.repeat(m, 2, 1)
    np.diag(v, 1); np.diag(m, -1); np.diagflat(m[:2], 1); np.diagonal(c, 1, 1, 2)
    np.trace(c, 0, 1, 2); np.tril(c, 1); np.tril(v)
    c[1]; c[:, 1:, -1]; c[1, 2, 3]; m[::-1]; np.take(m, j, 1); np.take(m, j)
    np.concatenate([m, n], 1); np.append(m, v); np.stack([m, n], -1); np.vstack([m, v])
    np.hstack([m, n]); np.dstack([m, n]); np.column_stack([m.T, v])
    np.split(c, 2, 2); np.array_split(c, 3, 2); np.hsplit(m, (1, 3)); np.hsplit(v, 2)
    np.dsplit(c, 2); np.vsplit(m, (1,))
    np.diff(c, 2); np.diff(m, 1, 0); np.ediff1d(m); np.ediff1d(m, v, 2.0); np.ediff1d(m, 1.0, v)
    np.dot(m, v); np.dot(c, q); np.dot(s, m); np.dot(v, v); np.matmul(m, q); np.matmul(v, q)
    np.tensordot(c, m); np.tensordot(c, q, ((0, 2), (0, 1))); np.outer(m, v); np.inner(m, n)
    np.vdot(m, n); np.einsum('bij,bjk->ik', c, q); np.einsum('...ii', q); np.polyval(v, m)
    np.linalg.norm(c); np.linalg.norm(c, axis=1); np.linalg.norm(c, 3, 2, True)
    np.linalg.norm(c, 'fro', (0, 2)); np.linalg.inv(q); np.linalg.det(q[0]); np.linalg.slogdet(q)[1]
    np.linalg.solve(q, q[::-1] + 1); np.linalg.tensorinv(t)
    np.linalg.cholesky(np.matmul(m, m.T)); np.linalg.tensorsolve(t, t[:, :, 0] + 1)
    """),
]

# NumPy gives the same values. MXNet has no gradient for these, or a wrong one.
CONSTANT = [
    *(f"np.{name}({it})" for name in _COMPARISONS.split() for it in ("i, i[0]", "i, 6", "6, i")),
    *(f"np.{name}(odd)" for name in "isnan isinf isfinite isposinf isneginf logical_not".split()),
    *(
        f"np.{name}({it})"
        for name in "bitwise_and bitwise_or bitwise_xor lcm".split()
        for it in ("i, i[0]", "i, 6")
    ),
    *(
        f"np.pad(c, ((0, 0), (1, 2), (2, 1)), '{mode}')"
        for mode in "constant edge reflect symmetric maximum minimum".split()
    ),
    *(
        f"np.percentile(c, 30, (0, 2), interpolation='{way}')"
        for way in "linear lower higher nearest midpoint".split()
    ),
    *(f"np.linalg.norm(c, {order}, (1, 2))" for order in (1, -1, 2, -2, "'nuc'")),
    *listed("""
    i + i; i * 2; i * 2.5; i / 4; i / i[0]; i % 4; i ** 2; i * v; np.invert(i); np.sum(b); i.sum(0)
    i.mean(); m.astype('float16') + v; np.ldexp(m, 2)
    np.arctan2(1.7, p); np.where(b, 2.0, m); np.where(b, m, 2.0); np.rot90(c)
    np.rot90(c, -1, (2, 1)); np.linalg.solve(q[0], v)
    np.copysign(p, m); np.copysign(p, -1.0); np.copysign(2.0, m)
    np.nan_to_num(odd); np.nan_to_num(odd, nan=1.0, posinf=2.0); np.around(c * 10, 1)
    np.around(c * 100, -1); np.where(b, 1.0, 2.0); np.std(c, (0, 1), ddof=1); c.var()
    np.all(i, 1); np.any(i > 9); np.argmax(c); np.argmin(c, 1); np.sort(c, 1); np.argsort(m)
    np.average(m, 1, p, True); np.quantile(c, v / 2, 1, keepdims=True)
    np.histogram(m, 4, (-1, 1)); np.atleast_1d(s); np.atleast_2d(s, v); np.atleast_3d(v, m)
    np.insert(m, 1, v, 0); np.insert(m, -1, n[:2, :3], 1)
    np.insert(m, slice(0, 4, 2), n[:, :2], 1); np.insert(m, j, n[:, 1:], 1); np.insert(v, j, v[1:])
    np.zeros((2, 0)); np.ones(()); np.full((2, 3), 1.5); np.full_like(i, 3); np.zeros_like(s)
    np.eye(3, 4, -1); np.identity(2); np.arange(1, 7, 2); np.linspace(0, 1, 5); np.logspace(0, 2, 4)
    np.indices((2, 3)); np.hanning(5); np.hamming(6); np.blackman(1)
    np.linalg.norm(c, 0, 1); np.linalg.norm(m, 2); np.linalg.norm(m, 1); np.linalg.pinv(c)
    np.linalg.svd(m)[1]
    np.linalg.eigvalsh(q, 'U'); [(e := np.linalg.eigh(q))[0], np.abs(e[1])]
    """),
]

# MXNet's executors cannot give these, whose shapes it takes to depend on values.
DYNAMIC = listed("""
    np.unique(i); np.unique(j, True, True, True); np.bincount(j); np.bincount(j, v[1:], 5)
    np.delete(m, 1, 0); np.delete(m, slice(1, None, 2)); np.delete(m, j, 1)
    """)

# NumPy lacks these, or answers otherwise.
ONLY_MXNET = listed("""
    np.ldexp(m, v); np.ldexp(2.0, v); np.diag_indices_from(q[0]); np.linalg.svd(c)
    np.linalg.solve(q, c[:, 0]); np.linalg.norm(c, 'inf', 1)
    np.linalg.norm(c, '-inf', (1, 2)); np.broadcast_to(m, (2, -2, -2))
    npx.reshape(c, (-5, -6, 2, -1)); npx.reshape(c, (-1, -2), reverse=True)
    npx.relu(m); npx.sigmoid(s); npx.softmax(c, axis=1); npx.constraint_check(p > 0)
    npx.fully_connected(c, n, v[1:], num_hidden=3, flatten=False); npx.pick(m, j); npx.topk(m, k=2)
    npx.one_hot(j, 3); npx.batch_dot(c, q); npx.layer_norm(m, v, v); npx.arange_like(m, axis=1)
    """)

# MXNet lacks these, or fails on them.
ONLY_NUMPY = listed("""
    c[..., 1]; c[None, 0, ..., None, ::2]; m[j]; m @ v; ~b & (v > 1); np.resize(m, (5, 3))
    np.reshape(c, (4, 6), 'F'); np.insert(m, 1, 7.0, 0); np.insert(m, slice(0, 4, 2), 7.0, 1)
    np.ldexp(m, i[0])
    np.average(m, 1, v, True); np.linalg.norm(c, 2, (2, 1)); np.abs(np.linalg.eigh(q)[1])
    np.hstack([v, s]); np.squeeze(s, -1); np.argmax(s, 0)
    np.insert(v, j, 7.0); np.pad(m, 1); np.pad(m, ((1,), (2,)), constant_values=3)
    np.linalg.norm(m, numpy.inf); np.linalg.norm(v, -numpy.inf); np.unravel_index(j, (2, 2))[1]
    """)


def outputs_of(result):
    """The outputs of a symbol, or the items of a list, or the one array."""
    several = isinstance(result, list | tuple) or getattr(result, "num_outputs", 1) > 1
    return list(result) if several else [result]


def build(mx, expression):
    variables = {name: mx.sym.var(name).as_np_ndarray() for name in ARRAYS}
    scope = {"np": mx.sym.np, "npx": mx.sym.npx, "numpy": numpy, **variables}
    return mx.sym.Group([it.as_nd_ndarray() for it in outputs_of(eval(expression, scope))])


def evaluate(mx, text, is_differentiated):
    """The outputs of a symbol's JSON, and then any gradients, as dtypes, shapes and lists."""
    symbol = mx.sym.load_json(text)
    inputs = {it: mx.nd.array(ARRAYS[it], dtype=ARRAYS[it].dtype) for it in symbol.list_inputs()}
    varied = [name for name in inputs if is_differentiated and ARRAYS[name].dtype == "float32"]
    gradients = {name: mx.nd.zeros_like(inputs[name]) for name in varied}
    executor = symbol.bind(mx.cpu(), inputs, gradients or None, dict.fromkeys(varied, "write"))
    outputs = executor.forward(is_train=bool(varied))
    if varied:
        seeds = [numpy.cos(numpy.arange(y.size)).reshape(y.shape) for y in outputs]
        executor.backward([mx.nd.array(it, dtype="float32") for it in seeds])
    arrays = [x.asnumpy() for x in (*outputs, *gradients.values())]
    return [(x.dtype.name, x.shape, x.tolist()) for x in arrays]
