"""Expressions that mean the same to NumPy and to `ndweave.np`, and the arrays that they name."""

import numpy

SHAPES = {"s": (), "v": (5,), "w": (5,), "m": (4, 5), "q": (4, 4), "t": (3, 4, 5), "e": (3, 0, 2)}


def operands(rng, dtype):
    """Small values with few ties, and the indices `i` and the mask `b` for five elements."""
    values = {name: rng.uniform(-9, 9, shape) for name, shape in SHAPES.items()}
    if numpy.dtype(dtype).kind in "bu":
        values = {name: abs(it) if dtype != "bool" else it > 0 for name, it in values.items()}
    values = {name: numpy.asarray(it).astype(dtype) for name, it in values.items()}
    return values | {"i": numpy.array([3, 0, 3, 4, 1]), "b": numpy.array([1, 0, 1, 1, 0], bool)}


def _calls(text):
    return [call.strip() for line in text.splitlines() for call in line.split(";") if call.strip()]


ANY_DTYPE = _calls("""
    t.T; t.mT; t[1]; t[1, 2, 3]; t[..., None, ::-2]; t[:, [0, 2], [1, -1]]; t[1, :, i]; t[..., b]
    m[m > 0]; v[True]; v[[]]; s[()]; s[...]; s[None]; v[np.int8(2)]; t[i[1], 1:]
    m[range(2), (1, 0)]; t.reshape(-1, 4); t.reshape((5, 12), order="F"); t.T.reshape(60); t.ravel()
    t.flatten("F"); np.reshape(e, (0, 7)); t.transpose(1, 0, 2); t.transpose(); t.swapaxes(0, -1)
    np.permute_dims(t, (2, 0, 1)); np.moveaxis(t, (0, 1), (-1, 0)); np.expand_dims(m, (0, 3))
    t[:1, :, :1].squeeze(); np.squeeze(t[:1], 0); np.atleast_1d(s, v); np.atleast_2d(s, v, t)
    np.atleast_3d(s, v, m); np.broadcast_to(v, (2, 5)); np.broadcast_arrays(m, t[:, :1]); np.flip(t)
    np.flip(t, (0, 2)); np.fliplr(m); np.flipud(m); np.rot90(m); np.rot90(t, 2, (2, 0))
    np.rot90(m, -1); t.diagonal(1, 2, 0); np.unstack(m, axis=1); np.split(m, 2)
    np.split(v, [1, 4, 9]); np.array_split(t, 3, -1); np.hsplit(q, 2); np.vsplit(q, 4)
    np.dsplit(t, [2]); np.concatenate([m, v[None]]); np.concatenate([m, v], axis=None)
    np.concat([e, e], axis=1); np.stack([v, w], -1); np.vstack([m, v]); np.hstack([q, m])
    np.hstack([s, v]); np.dstack([m, m]); np.column_stack([m.T, v]); np.append(m, v)
    np.array([v, w]); np.array([[s, v[0]], [w[1], s]]); np.array(v, ndmin=3)
    np.asarray(t.T, order="C"); np.copy(t.T); np.tile(m, (2, 1, 2)); np.tile(s, 3)
    np.repeat(m, 2, 0); np.repeat(m, i, 1); m.repeat(0); np.repeat(e, [1, 0, 2], 0); np.roll(t, 7)
    np.roll(t, (1, -7), (0, 2)); np.roll(m, 1, (0, 1)); np.roll(e, 1, 1); np.delete(m, [1, -1], 1)
    np.delete(v, slice(1, 3)); np.pad(m, 2)
    np.pad(m, ((1, 0), (2, 3)), constant_values=((1, 0), (0, 1))); np.pad(e, 1)
    np.pad(m, (6, 9), "edge"); np.pad(m, (6, 9), "reflect"); np.pad(m, (6, 11), "symmetric")
    np.pad(m, (11, 2), "wrap"); np.pad(m[:1], 2, "reflect"); t.take(i); np.take(t, [[0, -1]], 1)
    np.take(v, [7, -9], mode="wrap"); np.take(v, [7, -9], mode="clip")
    np.take_along_axis(m, i[None], 1); np.compress(b, m, 1); np.nonzero(t > 3); np.argwhere(m)
    np.argwhere(s); np.flatnonzero(m > 0); np.where(b, m, v); np.where(b, m, 1); np.where(m)
    np.select([b, v > 0], [m, w], s); m[np.ix_([1, 3], b)]; np.tril(t, 1); np.triu(t, -1)
    np.tril(v); np.diag(v, -2); np.diag(m, 1); t.trace(); np.linalg.trace(t, offset=1)
    np.linalg.diagonal(t); np.sort(t, 1); np.sort(t, None); np.argsort(m, stable=True)
    np.lexsort([v, b]); np.partition(m, 2)[:, 2]; np.searchsorted(np.sort(v), m)
    np.searchsorted(v, v, "right", np.argsort(v)); np.searchsorted(v[:0], s); np.isin(m, m[0])
    np.isin(m, v, invert=True); np.isin(v, e); np.unique(t, True, True, True)
    np.unique(e, return_counts=True); np.unique(np.concatenate([m, m[:2]]), True, True, True, 0)
    np.unique(m > 0, axis=1); np.unique_all(s); t.sum(); t.sum((0, -1), keepdims=True); e.sum(1)
    t.sum(()); t.sum(1, "float64"); m.sum(0, initial=1, where=b); v[:3].prod(); t.max(); t.min(1)
    m.max(1, initial=1, where=b); e.min(1, initial=1); t.any(0); t.all(); m.all(1, where=b)
    np.count_nonzero(t, axis=(0, 1)); t.mean(); t.mean(1, keepdims=True); m.mean(1, where=b)
    t.var(0); t.std((0, 2), ddof=1); np.var(m, correction=0.5); m.std(1, where=b); t.argmax()
    t.argmin(1); t.argmax(-1, keepdims=True); np.argmin(t, keepdims=True); s.argmax(); t.cumsum()
    t.cumsum(1); m[:, :3].cumprod(1); s.cumsum(); np.cumulative_sum(m, axis=0, include_initial=True)
    np.cumulative_prod(v[:2], include_initial=True); np.diff(t, axis=1); np.diff(e, 3)
    np.diff(m, 2, prepend=s, append=m[:, :2]); np.nansum(m); np.nanmax(m, 0); np.nanmean(m, 1)
    np.add.reduce(t, 1); np.maximum.reduce(m); np.logical_or.reduce(m, None); np.add.accumulate(m)
    np.minimum.accumulate(t, 2); np.multiply.outer(m, v); m @ v; v @ w; t @ m.T; np.dot(t, t.mT)
    np.dot(s, m); v.dot(m.T); np.inner(t, m); np.outer(m, v); np.vdot(v, w); np.kron(m, v)
    np.tensordot(t, m); np.tensordot(t, m, ([2], [1])); np.tensordot(v, w, 0)
    np.tensordot(e, e, ([1], [1])); np.vecdot(t, v); np.vecdot(m, q[:, :1], axis=0)
    np.einsum("ij,kj", m, m); np.einsum("ii", q); np.einsum("ii->i", q); np.einsum("ijk->kj", t)
    np.einsum("...k,k", t, v); np.einsum("i,j", v, w); np.einsum("bij,bkj->bik", t, t)
    np.einsum("ij,ij->i", m, m); np.einsum("ia,ab,jb->ji", q[:2], q, q)
    np.einsum("...j,...j->...", t, m[:1]); np.einsum("ij,j->ij", m, v[:1]); np.einsum(",i", s, v)
    np.einsum(m, [0, 1], v, [1], [0]); np.einsum("ijk,ljk->il", e, e); np.einsum("Ba", m)
    np.zeros_like(t); np.ones_like(m, shape=2); np.full_like(m, v); np.full((2, 5), v)
    np.meshgrid(v, i[:2], s); np.meshgrid(v, w, sparse=True, indexing="ij"); m.astype("float32")
    m.astype(bool); t.real; t.imag; m.clip(v, np.maximum(v, w)); np.isclose(m, v); np.allclose(m, m)
    np.array_equal(v, w); np.median(t, (0, 2)); np.median(v); np.average(m, 1, i)
    np.average(t, (2, 1), m.T != 99, True); np.cov(m); np.cov(v, w, bias=True)
    np.cov(m, rowvar=False); v[0] in v; list(m); len(t); t.tolist(); t.T.tobytes(); np.shape(t)
    np.size(t, 1); np.shares_memory(t[0], t[1]); t.T.strides
    list(reversed(m)); list(m.T.flat); m.T.flat[3:9]; len(t.flat); m.T.flat[[1, -2]]; m.item(7)
    m.item(1, -2); m.T.flags.f_contiguous; m.T.flags["C_CONTIGUOUS"]; m.T.flatten("A")
    t.transpose(1, 2, 0).ravel("K"); m.tobytes("F"); np.zeros_like(m.T).strides
    np.asfortranarray(m).strides; m.compress(b, 1); np.size(t, (0, 2)); np.isscalar(v[0])
    np.insert(v, 1, w); np.insert(m, 0, s, 1); np.insert(m, 2, q[0], 1)
    np.insert(m, [1], q[:, :2], 1); np.insert(v, [3, 1, 1], w[:3]); np.insert(v, slice(0, 4, 2), 0)
    np.insert(m, i, 1, 1); np.delete(v, (0, 1)); np.block([[q, m], [m.T, np.eye(5)]])
    np.block([v, s]); np.resize(v, (3, 3)); np.resize(e, 2); np.extract(m > 0, m); np.r_[1:4, 0, v]
    np.r_[v, 1.5]; np.r_[m, m]; np.c_[v, w]; np.c_[q, np.ones(4)]; np.c_[t, t]
    q[np.diag_indices_from(q)]; m[np.triu_indices_from(m, 1)]; m[np.tril_indices_from(m)]
    np.pad(m, {1: (0, 2)}); np.pad(m, 1, constant_values=s); np.tensordot(q, m, i[4])
    np.apply_along_axis(np.sort, 0, m); np.apply_along_axis(np.diag, 1, t)
    np.apply_along_axis(len, 0, v); list(np.ndenumerate(m[:1])); np.nancumsum(m, 1)
    np.nancumprod(v[:2]); np.nansum(m, 1, where=b); np.nanmax(m, 1, initial=1, where=b)
    np.logical_or.accumulate(m); np.add.reduce(m, 0, "float64")
    [np.convolve(v[:n], w[:3], it) for n in (1, 2, 4) for it in ("full", "same", "valid")]
    [np.correlate(v[:n], w[:4], it) for n in (2, 3, 5) for it in ("full", "same", "valid")]
""")

NUMBERS = _calls("""
    np.clip(m, 1, 4); m.clip(max=3); np.clip(m, 0.5, None); m.clip(); m.round()
    np.round(m * 11, -1); np.ptp(m, 0); divmod(m, 4); divmod(7, abs(v) + 1); np.quantile(t, 0.3)
    np.quantile(t, [[0, 0.45], [0.8, 1]], 1); np.percentile(t, [20, 75], (0, 1), keepdims=True)
    np.quantile(v, 0.6, method="midpoint"); np.quantile(m, 0.3, 1, method="lower")
    np.quantile(m, 0.3, method="higher"); np.quantile(v, [0.375, 0.6], method="nearest")
    np.histogram(t); np.histogram(t, [0, 2, 2.5, 7]); np.histogram(m, 3, (-2, 7), True)
    np.histogram(v, 2, weights=w); np.histogram(e)
    np.histogram(v, [-9, 1, 9], weights=w); np.histogram(t, "sturges"); np.bincount(i)
    np.bincount(i, v.astype(float), 7); np.digitize(m, [0, 1, 5]); np.digitize(m, [5, 1, 0], True)
    np.interp(m, [-3, 0.5, 6], v[:3], right=1); np.cross(m[:, :3], v[:3])
    np.cross(t, t[:, :1], axis=0); np.linalg.outer(v, w); np.linalg.matrix_power(q % 2, 3)
    np.linalg.matrix_power(t[..., :4], 0); np.float_power(abs(v), 2)
    np.unravel_index(i * 4, (3, 2, 4)); np.corrcoef(m); np.linspace(v, w, 3, axis=1).astype(float)
    np.linspace(0, v, 4, False).astype(float)
    np.gradient(m); np.gradient(m, 2, [0, 1, 3, 3.5, 6], edge_order=2); np.gradient(v[:2])
    np.gradient(w, np.cumsum(abs(v) + 1)); np.trapezoid(m, v); np.trapezoid(t, dx=0.5, axis=1)
    np.trapezoid(m, m, axis=0); np.polyval(v, m); np.vander(v); np.vander(v, 3, True)
    np.geomspace(abs(v) + 1, 20, 3, axis=1); np.cov(m, fweights=i)
    np.cov(m, ddof=2, fweights=i, aweights=abs(v) + 1)
    np.interp(m, [3, -1, 0.5], v[:3], period=5.5); np.isclose(v, w, atol=abs(v))
    np.linalg.multi_dot([q, q, m, v]); np.linalg.multi_dot([v, m.T])
""")

FLOATS = _calls("""
    m.round(1); np.nextafter(m, v); np.nextafter(v * 0, -1); np.modf(m); np.sinc(m)
    np.nan_to_num(m); m.view("uint8"); np.nanstd(np.where(b, m, np.nan), 1)
    np.nanmin(np.where(b, m, np.nan), 0); np.nanprod(np.where(b, v, np.nan))
    np.median(np.where(b, m, np.nan), 0); np.unique(np.where(b, m, np.nan), return_counts=True)
    np.searchsorted(np.sort(np.where(b, v, np.nan)), np.where(b, w, np.nan))
    np.logaddexp.accumulate(v); np.exp2(v); np.fmax(np.where(b, m, np.nan), v); np.arctan2(m, v)
    np.logaddexp(m, v); np.copysign(m, v); np.fmod(m, v); np.fmin(m, v); np.fabs(m); np.hypot(m, v)
    np.heaviside(m, v); np.cumprod(t / 4, 2); np.linalg.norm(t); np.linalg.norm(m, 1)
    np.linalg.norm(t, 3, 1); np.linalg.norm(v, 0); np.linalg.norm(t, -np.inf, (2, 0), True)
    np.linalg.norm(m, "nuc"); np.linalg.vector_norm(t, axis=(0, 1), ord=np.inf)
    np.linalg.matrix_norm(t); np.linalg.matrix_norm(t, ord=-2, keepdims=True)
    np.linalg.matrix_norm(m, ord=np.inf); np.linalg.det(q); np.linalg.slogdet(t[..., :4])
    np.linalg.inv(q); np.linalg.solve(q, m); np.linalg.solve(t[..., 1:], v[1:])
    np.linalg.matrix_power(q, -2); np.linalg.cholesky(m @ m.T)
    np.linalg.cholesky(m @ m.T, upper=True); np.linalg.qr(m.T); np.linalg.qr(m, "r")
    np.linalg.eigvalsh(q + q.T, "U"); abs(np.linalg.eigh(q + q.T).eigenvectors)
    abs(np.linalg.svd(m, False).Vh); np.linalg.svdvals(t); np.linalg.pinv(t)
    np.linalg.matrix_rank(m[[0, 1, 0]]); np.linalg.lstsq(m.T, v)[:2]
    np.select([b, ~b], [m, 1.5]); np.isclose(m * 0 + 0.1, 0.1, 0, 0); np.logaddexp.reduce(m, 1)
    np.nanvar(m, 1, where=b); np.linalg.cond(q); np.linalg.cond(t[..., :4], 1)
    np.linalg.svd(q, compute_uv=False, hermitian=True); np.linalg.pinv(q, hermitian=True)
    np.convolve(np.where(b, v, np.nan), 0 * w[:2])[3]
""")

CONSTANTS = _calls("""
    np.array(1); np.array([True, 2.5]); np.array([]); np.array(2**63); np.array(range(3), "uint8")
    np.array(np.float32(1)); np.array(["1.5"], float); np.zeros((2, 0))
    np.ones((2, 3), int, "F").strides; np.full(2, True); np.full(2, 2.5, int)
    np.full((), np.int8(3)); np.full(1, 2**63); np.arange(5); np.arange(5.0); np.arange(7, 1, -2)
    np.arange(0, 1, 0.3, "float32"); np.arange(3, 1); np.arange(2**62, 2**62 + 2); np.arange(stop=2)
    np.linspace(1, 2, 0); np.linspace(1, 2, 1); np.linspace(-3, 3, 5, dtype=int)
    np.linspace(0, 1, 4, False, True); np.logspace(0, 2, 3); np.eye(2, 3, -1); np.identity(2, bool)
    np.tri(3, 2, 1); np.indices((2, 3)); np.tril_indices(3, -1, 4); np.triu_indices(2)
    np.result_type(np.int8, 1, True); np.result_type(np.uint64, np.int8)
    np.result_type(np.int8, 1.0); np.can_cast(np.int64, np.int8, "same_kind"); np.add(1, 2)
    np.sqrt(4); np.where(True, 1, 2.5); np.arange(3, dtype="uint8") < -1
    np.ones(1, "float32") * np.float64(2); np.ones(1, "float16") * 2.5
    np.array([2**63 - 1]) < np.array([2**63], "uint64")
    np.array([-1]) == np.array([2**64 - 1], "uint64"); np.add([1], [2], dtype="float32")
    np.mgrid[0:3, 0:1:4j]; np.ogrid[-2:3, :2]; np.mgrid[0:1:0.25]; np.indices((2, 3), sparse=True)
    np.eye(2, 3, order="F").strides; np.fromfunction(lambda y, x: y * x, (2, 3))
    np.diag_indices(2, 3); np.shape(["a"]); np.ndim(None); np.array_equal(v, None)
    np.finfo("float32").maxexp; np.finfo(1.0).nexp; np.linalg.cond(q * 0, 1); np.linalg.cond(q * 0)
    np.add(m, m, order="F").strides; f"{s:.2f} {i[0]:3d}"
    [it(v[0]) for it in (math.floor, math.ceil, math.trunc)]
""")

# NumPy computes these for `ndweave.np` too, so they have no gradient.
ON_HOST = _calls("""
    np.nanmedian(np.where(b, m, np.nan), 1); np.nanpercentile(m, [5, 50], axis=0)
    np.nanargmax(np.where(b, v, np.nan)); np.histogram2d(v, w, 3); np.polyfit(v, w, 2)
    np.intersect1d(i, [3, 4], return_indices=True); np.setdiff1d(i, [3]); np.gcd(i, 6)
    np.fromiter(iter(v), float); np.ravel_multi_index((i, i), (5, 5)); np.pad(m, 1, "mean")
    np.pad(v, 2, "reflect", reflect_type="odd"); np.quantile(m, [0.3], 1, method="hazen")
    np.subtract.reduce(m); np.subtract.accumulate(v); np.add.reduceat(v, [0, 2])
    np.logaddexp.reduce(e, 1); np.vectorize(lambda it: np.sin(it) if it > 0 else 0.0)(m)
    np.vectorize(otypes=[float])(math.erf)(v)
""")
