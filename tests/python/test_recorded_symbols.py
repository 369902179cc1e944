"""`autograd.get_symbol` of anything that was recorded, in any dialect."""

import json
import re
import weakref

import ndweave as mx
import np_calls
import numpy
import pytest
from ndweave import autograd, nd, np, npx, sym


def arrays_in(result):
    if isinstance(result, list | tuple):
        return [array for item in result for array in arrays_in(item)]
    return [result] if isinstance(result, nd.NDArray) else []


def record(code, values, variables):
    """The arrays that the code gives, and its operands."""
    operands = {name: np.array(it) for name, it in values.items()}
    for name in variables:
        operands[name].attach_grad()
    *statements, last = code.split("; ")
    scope = {"np": np, "npx": npx, "nd": nd, "autograd": autograd, **operands}
    with autograd.record():
        exec("; ".join(statements), scope)
        return arrays_in(eval(last, scope)), operands


def symbol_of(result):
    """The symbol after a round trip through JSON, or `None` if no variable leads to the result."""
    try:
        return sym.load_json(autograd.get_symbol(result).tojson())
    except mx.MXNetError as error:
        if "is not on the tape" not in str(error):
            raise
        return None


def bindings(symbol, code, values):
    """Each way to match the symbol's arguments with distinct operands that have their shapes."""
    shapes = symbol.infer_shape_partial()[0]
    named = [name for name in values if re.search(rf"\b{name}\b", code)]
    choices = [[]]
    for shape in shapes:
        fitting = [name for name in named if not shape or values[name].shape == shape]
        choices = [[*taken, name] for taken in choices for name in fitting if name not in taken]
    return choices


def weights(array):
    return np.array(numpy.cos(numpy.arange(array.size) + 1).reshape(array.shape), array.dtype)


def agrees(symbol, names, values, variables, result, operands):
    """Whether the symbol gives this result and its gradients, when bound to the named operands."""
    arguments = [np.array(values[name]) for name in names]
    gradients = {
        argument: np.zeros_like(array)
        for argument, name, array in zip(symbol.list_arguments(), names, arguments, strict=True)
        if name in variables
    }
    try:
        executor = symbol.bind(mx.cpu(), arguments, gradients)
        [output] = executor.forward(is_train=True)
        actual = output.asnumpy()
    except (mx.MXNetError, ValueError, IndexError):
        return False
    close = {"rtol": 1e-6, "atol": 1e-9, "equal_nan": True}
    if (output.shape, output.dtype) != (result.shape, result.dtype):
        return False
    if not numpy.allclose(actual, result.asnumpy(), **close):
        return False
    if result.dtype.kind != "f" or not result.size:
        return True
    executor.backward([weights(result)])
    with autograd.record():
        # The result may be one that no gradient passes through, such as the sign of a determinant.
        loss = (result * weights(result)).sum() + sum(operands[it].sum() * 0 for it in variables)
    loss.backward(retain_graph=True)
    return all(
        numpy.allclose(gradients[argument].asnumpy(), operands[name].grad.asnumpy(), **close)
        for argument, name in zip(symbol.list_arguments(), names, strict=True)
        if argument in gradients
    )


def check(code, rng, variables=tuple(np_calls.SHAPES), *, on_new_values=True):
    """Checks the symbol of each recorded result, and returns how many there were."""
    values = np_calls.operands(rng, "float64")
    symbols = [symbol_of(it) for it in record(code, values, variables)[0]]
    if on_new_values:
        values = np_calls.operands(rng, "float64")
    results, operands = record(code, values, variables)
    pairs = [it for it in zip(symbols, results, strict=True) if it[0] is not None]
    for symbol, result in pairs:
        assert any(
            agrees(symbol, names, values, variables, result, operands)
            for names in bindings(symbol, code, values)
        ), symbol.tojson()
    return len(pairs)


# These read values on the host, or have a shape that depends on them, so a symbol is only good for
# the values that were recorded.
READS_VALUES = re.compile(r"m\[m > 0|nonzero\(. >|extract|histogram\(t[,)] ?[^[]*$")


# NumPy itself computes `ix_`, so its results are inputs of the symbol.
CALLS = [it for it in np_calls.ANY_DTYPE + np_calls.NUMBERS + np_calls.FLOATS if "ix_(" not in it]


@pytest.mark.parametrize("code", CALLS)
def test_every_function_of_np(rng, code):
    try:
        record(code, np_calls.operands(numpy.random.default_rng(0), "float64"), np_calls.SHAPES)
    except (ValueError, TypeError) as error:
        assert "record" in str(error)
        return
    check(code, rng, on_new_values=not READS_VALUES.search(code))


PROGRAMS = [
    "np.exp(m / 9) * m + 2 ** v - np.tanh(1 / m)",
    "m * [1, 2, 3, 4, 5] + np.float32(2)",
    "m * np.arange(5) + np.eye(4, 5) @ np.diag(v)",
    "y = m * 2; y[1] = v; y[:, ::2] *= m[:, :3]; y",
    "y = m.T * 2; y[1:, ::-1] += y[:-1]; y.T.ravel()[3:9]",
    "y = np.zeros((4, 5)); y[1:3] = v; y[0, 0] = 7; y * m",
    "y = np.empty((2, 5)); y[0] = v; y[1] = w; y",
    "y = np.ones(5); y[:2] = 3; y[[4]] = 5; y += 1; y * v",
    "y = m + 0; y[[0, 2], [1, 1]] = v[:2]; y[i[:2], 0] = 1; y",
    "y = m + 0; y[m > 0] = 0; y[:, b] = 2; y",
    "y = v + 0; np.add.at(y, i, w); y",
    "y = m * m; np.multiply(y, v, out=y); y[...] = y[::-1]; y",
    "y = m * m; y[...] = 1; y + v",
    "y = m + 1; y.sort(); y",
    "np.take_along_axis(m, np.argmax(m, 1, keepdims=True), 1)",
    "m[np.argsort(m[:, 0])]",
    "npx.softmax(m * v, axis=0).sum(1) + npx.relu(m).mean()",
    "(nd.relu(m.as_nd_ndarray()) * 2).as_np_ndarray().std(0)",
    "autograd.grad((np.sin(m) * v).sum(), [m, v], create_graph=True)",
    "autograd.grad((m @ m.T).max() + m[1:, i].sum(), [m], create_graph=True)",
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_writes_constants_and_mixed_dialects(rng, code):
    assert check(code, rng) > 0


@pytest.mark.parametrize(
    "code",
    [
        "m.T @ q.T",
        "np.einsum('ij,ik->jk', m, q)",
        "m[:, 1:] * q[::-1] * 2",
        "m * np.sort(v * 2)",
        "v[1:] = m[0, :4]; v * 2",
        "np.linalg.solve(q @ q.T, m)",
    ],
)
def test_an_array_from_before_the_recording_is_an_argument_as_a_whole(rng, code):
    assert check(code, rng, variables=["m"]) == 1


def recorded(function, *shapes):
    arrays = [np.ones(shape, "float32") for shape in shapes]
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        return autograd.get_symbol(function(*arrays))


def operators(symbol):
    return [node["op"] for node in json.loads(symbol.tojson())["nodes"] if node["op"] != "null"]


def test_mxnets_operators_are_used_where_they_mean_the_same():
    symbol = recorded(lambda x, w: np.tanh(x @ w.T + 1).sum(1), (2, 3), (4, 3))
    assert operators(symbol) == "transpose dot _plus_scalar tanh sum Reshape Reshape".split()
    # MXNet gives every tied element the whole gradient, and compares into floats.
    assert operators(recorded(lambda x: x.max(0, keepdims=True) > 0, (2, 3))) == [
        "_ndweave_extreme",
        "_ndweave_elementwise",
    ]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x.max(0, keepdims=True), "max"),
        (lambda x: x.min(0, keepdims=True), "min"),
        (lambda x: x.prod(0, keepdims=True), "prod"),
        (lambda x: x.cumsum(-1), "_np_cumsum"),
        (lambda x: np.concatenate([x, x]), "Concat"),
        (lambda x: x @ x, "batch_dot"),
        (lambda x: 2 / x, "_rdiv_scalar"),
        (lambda x: np.maximum(x, x), "broadcast_maximum"),
    ],
)
def test_one_operator_of_mxnet(function, expected):
    npx.set_np()
    try:
        assert operators(recorded(function, (2, 3, 3))) == [expected]
    finally:
        npx.reset_np()


def test_the_recorded_shapes_are_inferred_and_no_others_are_taken():
    symbol = sym.load_json(recorded(lambda x: x.mean(0), (2, 3)).tojson())
    assert symbol.infer_shape() == ([(2, 3)], [(3,)], [])
    assert symbol.simple_bind(mx.cpu()).forward()[0].shape == (3,)
    # The divisor is 2, so another batch would give a wrong mean.
    for call in (
        lambda: symbol.infer_shape(var0=(5, 3)),
        lambda: symbol.eval(var0=nd.ones((5, 3))),
        lambda: symbol.eval(var0=nd.ones((2, 3), dtype="int32")),
        lambda: nd.CachedOp(symbol)(nd.ones((5, 3))),
    ):
        with pytest.raises(mx.MXNetError, match=r"recorded with float32 of shape \(2, 3\)"):
            call()


def test_a_mask_must_select_as_many_elements_as_it_did():
    symbol = recorded(lambda x: x[x > 0], (3,))
    assert symbol.eval(var0=nd.array([4, 5, 6]))[0].tolist() == [4, 5, 6]
    with pytest.raises(mx.MXNetError, match="record the computation again"):
        symbol.eval(var0=nd.array([4, -5, 6]))


def test_a_constant_that_was_changed_unseen_is_an_argument():
    def scaled(x):
        factor = np.ones(3, "float32")
        with autograd.pause():
            factor[1] = 5
        return x * factor + x.detach() + np.array(numpy.ones((400, 3), "float32"))

    assert recorded(scaled, (3,)).infer_shape()[0] == [(3,), (3,), (3,), (400, 3)]


@pytest.mark.parametrize(
    "write",
    [
        "c[1] = 5",
        "c += np.array([0, 4, 0])",
        "numpy.asarray(c)[1] = 5",
        "memoryview(c)[1] = 5.0",
        pytest.param(
            "numpy.from_dlpack(c)[1] = 5",
            marks=pytest.mark.skipif(numpy.__version__ < "2.3", reason="it was read-only"),
        ),
        "numpy.put(c, 1, 5)",
        "c.flat[1] = 5",
        "np.ldexp([1, 5, 1], 0, out=c)",
        "c.view('int64')[1] = 4617315517961601024",
    ],
)
def test_no_write_leaves_a_constant_with_its_old_values(write):
    x = np.ones(3)
    x.attach_grad()
    with autograd.record():
        c = np.ones(3)
        exec(write, {"np": np, "numpy": numpy, "c": c})
        symbol = autograd.get_symbol(x * c)
    inputs = dict(zip(symbol.list_arguments(), [x, c], strict=False))
    assert symbol.eval(**inputs)[0].tolist() == [1, 5, 1]


def test_a_long_chain_of_constants_is_not_kept():
    def decayed(x):
        rate = np.ones(3, "float32")
        for _ in range(5000):
            rate = rate * 0.999
        return x * rate

    assert len(operators(recorded(decayed, (3,)))) <= 257


class Quantise(autograd.Function):
    def forward(self, x, step):
        self.save_for_backward(x)
        return np.round(x / step) * step

    def backward(self, dy):
        return dy * self.saved_tensors[0]


def test_a_function_of_ones_own_runs_but_cannot_be_saved(tmp_path):
    symbol = recorded(lambda x: Quantise()(x, 0.5) * 2, (2,))
    gradient = nd.zeros(2)
    executor = symbol.bind(mx.cpu(), [nd.array([0.4, 2.1])], [gradient])
    for _ in range(2):
        assert executor.forward(is_train=True)[0].tolist() == [1, 4]
        executor.backward()
        assert gradient.tolist() == pytest.approx([0.8, 4.2])
    for save in (symbol.tojson, lambda: symbol.save(tmp_path / "net.json")):
        with pytest.raises(mx.MXNetError, match=r"node_0.*cannot be saved.*`Function`"):
            save()
    assert not list(tmp_path.iterdir())
    assert "_ndweave_Function" in symbol.debug_str()


@pytest.mark.parametrize(
    "code",
    [
        "y = m.T * 2; y[1:, ::2] = v[:2]; y[i, 0] = w; y[::-1, [1, 1]].max(0) // np.arange(1, 3)",
        "y = np.sort(m, 0); np.add.at(y[0], i, v); np.linalg.qr(y)[1].std(1) * (v > 0).sum()",
    ],
)
def test_a_damaged_file_is_refused_or_runs(rng, code):
    """Every number in the attributes of our own operators is changed in turn."""
    values = np_calls.operands(rng, "float64")
    [result], _ = record(code, values, np_calls.SHAPES)
    symbol = autograd.get_symbol(result)
    inputs = [np.array(values[name]) for name in bindings(symbol, code, values)[0]]
    file, refused = json.loads(symbol.tojson()), 0
    for attributes in (it["attrs"] for it in file["nodes"] if it["op"].startswith("_ndweave_")):
        for key, text in list(attributes.items()):
            for number in re.finditer(r"\b\d+\b|None|float64|int64", text):
                for other in ("0", "3", "-7", "bool", str(2**62)):
                    attributes[key] = text[: number.start()] + other + text[number.end() :]
                    try:
                        nd.CachedOp(sym.load_json(json.dumps(file)))(*inputs).wait_to_read()
                    except (mx.MXNetError, ValueError, IndexError, MemoryError) as error:
                        assert "a bug in ndweave" not in str(error), (key, attributes[key])
                        refused += 1
            attributes[key] = text
    assert refused > 50


def evaluated(symbol, *values):
    arguments = dict(zip(symbol.list_arguments(), map(nd.array, values), strict=True))
    return symbol.eval(**arguments)[0]


def variable(values, dialect=np):
    x = dialect.array(values, dtype="float32")
    x.attach_grad()
    return x


@pytest.mark.parametrize("dialect", [np, nd])
def test_a_constant_is_another_input_after_a_write_that_is_not_recorded(dialect):
    x, c = variable([1], dialect), dialect.array([2], dtype="float32")
    with autograd.record():
        y = x * c
        with autograd.pause():
            c[:] = 5
        y = y + c
    assert evaluated(symbol_of(y), [1], [2], [5]).tolist() == y.tolist() == [7]


def test_a_variable_is_another_input_after_a_write_that_is_not_recorded():
    w = variable([1, 2, 3])
    with autograd.record():
        order = np.argsort(w)
    w[:] = np.array([30, 20, 10])
    with autograd.record():
        y = w[order]
    symbol = symbol_of(y)
    results = [evaluated(symbol, *both).tolist() for both in [(w, [1, 2, 3]), ([1, 2, 3], w)]]
    assert y.tolist() in results


def test_a_write_to_shared_memory_is_not_taken_for_all_that_happened_there():
    x, c = variable([1, 1]), np.ones(2, "float32")
    shared = numpy.asarray(c)
    with autograd.record():
        c[:] = 0
        shared[1] = 9
        del shared
        y = x * c
    assert evaluated(symbol_of(y), [1, 1], [0, 9]).tolist() == [0, 9]


def test_a_symbol_keeps_the_conversion_and_the_broadcast_of_out():
    x = variable([1, 2], nd)
    with autograd.record():
        narrow = (x * 1).astype("float16")
        narrow += x / 3
        wide = nd.broadcast_add(x, x, out=nd.zeros((2, 2)))
    for result in [narrow, wide]:
        again = evaluated(symbol_of(result), [1, 2])
        assert (again.dtype, again.tolist()) == (result.dtype, result.tolist())


def test_a_prediction_that_is_kept_does_not_keep_the_tape_behind_it():
    memory = numpy.ones(3, "float32")
    gradient, watch = nd.from_numpy(memory), weakref.ref(memory)
    x = np.array([1.0, 3.0, 2.0], dtype="float32")
    autograd.mark_variables([x], [gradient])
    with autograd.record():
        prediction = np.tanh(x).argmax(keepdims=True)
    del memory, gradient, x
    nd.waitall()
    assert watch() is None
    assert evaluated(symbol_of(prediction), [5, 1, 2]).tolist() == [0]
