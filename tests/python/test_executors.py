"""Running graphs: executors, cached calls, recorded graphs and users' own operators."""

import sys

import ndweave as mx
import pytest
from ndweave import autograd, nd, sym
from support import array, assert_same, run


def classifier():
    hidden = sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=8, name="a"), name="n")
    scores = sym.FullyConnected(sym.Dropout(sym.relu(hidden), 0.1), num_hidden=2, name="b")
    return sym.SoftmaxOutput(scores, name="softmax")


def test_a_classifier_is_trained_as_in_mxnets_tutorials(rng):
    mx.random.seed(0)
    data = rng.normal(size=(64, 2))
    labels = (data[:, 0] * data[:, 1] > 0).astype(float)
    executor = classifier().simple_bind(mx.cpu(), data=data.shape)
    probabilities = executor.outputs[0]
    weights = {name: w for name, w in executor.arg_dict.items() if name[1] == "_"}
    executor.copy_params_from(
        {name: nd.random.normal(shape=w.shape) for name, w in weights.items()}
    )
    for _ in range(200):
        executor.forward(is_train=True, data=data, softmax_label=labels)
        executor.backward()
        for name, w in weights.items():
            w -= 0.01 * executor.grad_dict[name]
    executor.forward()
    assert (probabilities.argmax(axis=1).asnumpy() == labels).mean() > 0.9
    assert executor.aux_dict["n_moving_var"].min() > 0


@pytest.mark.parametrize("is_train", [False, True])
@pytest.mark.parametrize("options", [{"p": 0}, {"p": 0.5}, {"p": 0.5, "mode": "always"}])
def test_backward_may_follow_any_forward_pass_any_number_of_times(is_train, options):
    x, total = nd.ones(50), nd.zeros(50)
    net = sym.Dropout(sym.var("x"), **options) * 2
    executor = sym.Group([net, sym.zeros(1)]).bind(mx.cpu(), [x], [total], "add")
    y = executor.forward(is_train)[0]
    executor.backward([nd.ones(50)])
    executor.backward()
    assert_same(total, 2 * y.asnumpy())
    assert x.grad is None


def test_labels_may_be_written_after_the_forward_pass():
    executor = sym.SoftmaxOutput(sym.var("x"), name="s").simple_bind(mx.cpu(), x=(1, 2), other=(1,))
    executor.forward(True)
    executor.arg_dict["s_label"][:] = 1
    executor.backward()
    assert executor.grad_dict["x"].tolist() == [[0.5, -0.5]]


def test_outputs_are_the_same_arrays_from_the_start_even_if_sparse_or_reshaped():
    for stype in ("default", "csr"):
        executor = (sym.var("x", stype=stype) * 2).simple_bind(mx.cpu(), x=(2, 2))
        [output] = executor.outputs
        executor.forward(x=nd.eye(2))
        assert (output.stype, output.tolist()) == (stype, [[2, 0], [0, 2]])
    executor = (sym.var("x") + 1).simple_bind(mx.cpu(), x=(2,))
    executor.reshape(x=(1,)).forward()
    assert executor.outputs[0].tolist() == [1, 0]


def test_variables_of_one_name_share_their_array_and_add_their_gradients():
    gradient = nd.zeros(1)
    net = sym.var("x") * 2 + sym.var("x")
    executor = net.bind(mx.cpu(), {"x": nd.ones(1)}, {"x": gradient})
    executor.forward(True)
    executor.backward()
    assert gradient.item() == 3


def test_sparse_variables_and_gradients():
    weight = sym.var("w", shape=(1000, 1))
    executor = sym.dot(sym.var("x", stype="csr"), weight).simple_bind(
        mx.cpu(), {"w": "write"}, x=(1, 1000)
    )
    executor.forward(True, x=nd.sparse.csr_matrix(([3.0], [7], [0, 1]), (1, 1000)))
    executor.backward()
    assert (executor.grad_dict["w"].indices.tolist(), executor.grad_dict["x"]) == ([7], None)


def test_executors_share_parameters_and_change_shapes():
    first = classifier().simple_bind(mx.cpu(), data=(4, 2))
    second = classifier().simple_bind(
        mx.cpu(), data=(9, 2), shared_exec=first, shared_arg_names=["a_bias"]
    )
    third = first.reshape(data=(2, 2), softmax_label=(2,))
    first.arg_dict["a_bias"][:] = first.arg_dict["a_weight"][:] = 1
    assert [it.arg_dict["a_bias"].sum().item() for it in (second, third)] == [8, 8]
    assert [it.arg_dict["a_weight"].sum().item() for it in (second, third)] == [0, 16]
    with pytest.raises(ValueError, match=r'"softmax_label" would go .* `partial_shaping`'):
        first.reshape(data=(2, 2))
    with pytest.raises(ValueError, match="`allow_up_sizing`"):
        first.reshape(True, data=(5, 2))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("net.simple_bind(mx.cpu(), x=(0, 2))", r"give them: x \(\?, 2\)"),
        ("net.bind(mx.cpu(), {'x': x})", "`args` lacks f_weight, f_bias"),
        ("net.bind(mx.cpu(), [x, x, x])", r'node "f": `bias` must have the shape \(3,\)'),
        (
            "net.bind(mx.cpu(), bound.arg_arrays, [x, x, x])",
            'node "f_weight": .* gradient of shape',
        ),
        ("net.simple_bind(mx.cpu(), 'both', x=(1, 2))", "`grad_req` must be"),
        ("bound.forward(x=nd.ones((5, 2)))", r"bound with the shape \(1, 2\), not \(5, 2\)"),
        ("bound.copy_params_from({'x': x, 'y': x})", "no 'y'"),
        ("nd.CachedOp(net)(x)", "3 inputs x, f_weight, f_bias, and was given 1"),
        ("sym.zeros((0, 2), name='z').eval()", r'node "z": .* its shape, \(\?, 2\)'),
    ],
)
def test_bad_calls(code, message):
    net = sym.FullyConnected(sym.var("x"), num_hidden=3, name="f")
    bound = net.simple_bind(mx.cpu(), x=(1, 2))
    with pytest.raises(mx.MXNetError, match=message):
        eval(code, {"net": net, "bound": bound, "x": nd.ones((1, 2)), **globals()})
    assert not bound.arg_dict["x"].any()


def test_a_cached_call_takes_any_shapes_and_is_recorded():
    x = sym.var("x")
    call = nd.CachedOp(sym.Group([x * sym.arange(1, infer_range=True), x]))
    for length in (3, 5, 3):
        values = nd.ones(length)
        values.attach_grad()
        with autograd.record():
            scaled, same = call(values)
        scaled.backward()
        same[:] = 7
        assert (values.grad.tolist(), values.sum().item()) == ([*range(1, length + 1)], length)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory figure")
def test_intermediates_are_freed_at_their_last_use():
    code = """
        net = mx.sym.var("x")
        for _ in range(40):
            net = mx.sym.take(net, mx.sym.var("rows"))
        inputs = {"x": nd.ones((2, 4 << 20)), "rows": nd.array([1, 0])}
        net.eval(**inputs)[0].wait_to_read()
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10)
    """
    assert int(run(code).stdout) < 40 * 32 / 3


RECORDED = [
    "x * x + 2 * x - 1 / (1 + abs(-x)) + nd.greater(2, x)",
    "nd.dot(x.T, c + x).sum(axis=0) * c[0]",
    "x @ x.T",
    "x[1].reshape(3, 1).astype('float64') * x[:, ::2].mean()",
    "nd.concat(*nd.split(x, 3)[::-1]) + nd.moments(x, 1, True)[1]",
    "(y := x.copy()).__iadd__(c) * nd.relu(y, out=y)",
    "x[[1, 1, 0]] * 2",
    "(y := x * 2, y.__setitem__(1, 0))[0] + c",
]


@pytest.mark.parametrize("code", RECORDED)
def test_a_recorded_computation_becomes_a_symbol(rng, code):
    def draw():
        return nd.array(rng.uniform(-3, 3, (2, 3)))

    x, c = draw(), draw()
    x.attach_grad()
    with autograd.record():
        y = eval(code, {"nd": nd, "x": x, "c": c})
    symbol = sym.load_json(autograd.get_symbol(y).tojson())
    x = draw()
    inputs = dict(zip(symbol.list_arguments(), [x, c, c[0]], strict=False))
    assert_same(symbol.eval(**inputs)[0], eval(code, {"nd": nd, "x": x, "c": c}).asnumpy())


def test_what_was_not_recorded_has_no_symbol():
    x = nd.ones(3)
    x.attach_grad()
    with pytest.raises(mx.MXNetError, match="not on the tape"):
        autograd.get_symbol(x * 2)


class Affine(mx.operator.CustomOp):
    def __init__(self, fails):
        self.fails = fails

    def forward(self, is_train, req, in_data, out_data, aux):
        if self.fails:
            raise KeyError("on purpose")
        self.data, self.weight = (x.asnumpy() for x in in_data)
        self.assign(out_data[0], req[0], self.data * self.weight)
        self.assign(out_data[1], req[1], float(is_train))
        aux[0] += 1

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * array(self.weight))
        self.assign(in_grad[1], "add", (out_grad[0] * in_data[0]).sum(axis=0))
        aux[0] += 10


@mx.operator.register("affine")
class AffineProp(mx.operator.CustomOpProp):
    def __init__(self, fails="False"):
        super().__init__()
        self.fails = fails == "True"

    def list_arguments(self):
        return ["data", "weight"]

    def list_auxiliary_states(self):
        return ["calls"]

    def list_outputs(self):
        return ["scaled", "mode"]

    def infer_shape(self, in_shape):
        return [in_shape[0], in_shape[0][1:]], [in_shape[0], [1]], [[1]]

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Affine(self.fails)


def test_a_custom_operator_on_arrays():
    x, w, calls = nd.array([[1, 2], [3, 4]]), nd.array([10, 100]), nd.zeros(1)
    w.attach_grad()
    with autograd.record():
        scaled, mode = nd.Custom(x, calls=calls, weight=w, op_type="affine")
    scaled.backward()
    assert (scaled[1].tolist(), mode.item(), calls.item()) == ([30, 400], 1, 11)
    assert w.grad.tolist() == [4, 6]
    with pytest.raises(mx.MXNetError, match="'affine': KeyError: 'on purpose'"):
        nd.Custom(x, w, calls, op_type="affine", fails=True)
    with pytest.raises(mx.MXNetError, match=r"`weight` must have the shape \(2,\), not \(1,\)"):
        nd.Custom(x, calls, calls, op_type="affine")
    with pytest.raises(mx.MXNetError, match='no operator is registered as "other"'):
        nd.Custom(x, op_type="other")


def test_a_custom_operator_in_a_symbol():
    net = sym.load_json(sym.Custom(data=sym.var("x"), op_type="affine", name="a").tojson())
    assert (net.list_inputs(), net.list_outputs()) == (
        ["x", "a_weight", "a_calls"],
        ["a_scaled", "a_mode"],
    )
    assert net.infer_shape_partial(x=(0, 2)) == ([(0, 2), (2,)], [(0, 2), (1,)], [(1,)])
    assert net.infer_shape_partial()[1] == [(), ()]
    executors = [net.simple_bind(mx.cpu(), x=(1, 2)) for _ in range(2)]
    for weight, executor in enumerate(executors, 2):
        executor.forward(True, a_weight=nd.full(2, weight))
    for weight, executor in enumerate(executors, 2):
        executor.backward()
        assert (executor.grad_dict["x"].tolist(), executor.aux_arrays[0].item()) == (
            [[weight] * 2],
            11,
        )


def test_each_call_of_a_graph_has_its_own_custom_operator_and_can_become_a_symbol():
    call = nd.CachedOp(sym.Custom(sym.var("x"), op_type="affine")[0])
    xs = [nd.ones((1, 1)), nd.ones((1, 1))]
    for x in xs:
        x.attach_grad()
    with autograd.record():
        first, second = (call(x, nd.full(1, at + 2), nd.zeros(1)) for at, x in enumerate(xs))
        total = first + second
    assert autograd.get_symbol(second).attr("op_type") == "affine"
    total.backward()
    assert [x.grad.item() for x in xs] == [2, 3]


def test_an_operator_that_changes_its_inputs_is_not_run_again():
    values = {"w": 1, "g": 1, "m": 0, "v": 0}
    graph = mx.sym.lamb_update_phase1(*map(mx.sym.var, values), t=1, wd=0, beta1=0.5)
    arrays = {name: nd.full(1, value) for name, value in values.items()}
    executor = graph.bind(mx.cpu(), arrays, {"w": nd.zeros(1)})
    executor.forward(is_train=False)
    executor.backward()
    assert arrays["m"].tolist() == [0.5]


def test_a_monitor_sees_each_value_under_mxnets_name_once():
    x = sym.var("x")
    net = sym.concat(sym.FullyConnected(x, num_hidden=1, no_bias=True, name="fc"), x, name="join")
    executor, seen = net.simple_bind(mx.cpu(), x=(1, 1)), []
    executor.arg_dict["fc_weight"][:] = 3
    executor.set_monitor_callback(lambda name, array: seen.append((name, array.tolist())))
    executor.forward(x=nd.array([[2]]))
    executor.backward()
    assert seen == [("fc_output", [[6]]), ("join_output", [[6, 2]])]

    call, seen = nd.CachedOp(net), []
    call._register_op_hook(lambda *given: seen.append((*given, mx.autograd.is_recording())), True)
    with mx.autograd.record():
        call(*executor.arg_arrays)
    names = "x fc_data fc_weight fc_weight fc_output join_arg0 x join_arg1 join_output"
    assert [it[0] for it in seen] == names.split()
    assert {(it[1], it[3]) for it in seen} == {("FullyConnected", False), ("Concat", False)}

    executor.set_monitor_callback(lambda name, array: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        executor.forward()


def test_a_custom_operators_sparse_output_is_sparse_from_the_start():
    calls = []

    class Sparsify(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            calls.append(out_data[0].stype)
            self.assign(out_data[0], req[0], in_data[0].tostype("csr"))

    @mx.operator.register("sparsify")
    class Description(mx.operator.CustomOpProp):
        def infer_storage_type(self, in_stype):
            return in_stype, ["csr"], []

        def create_operator(self, ctx, shapes, dtypes):
            return Sparsify()

    executor = (sym.Custom(sym.var("x"), op_type="sparsify") * 2).simple_bind(mx.cpu(), x=(2, 2))
    [output] = executor.outputs
    assert output.stype == "csr" and not calls
    executor.forward(x=nd.eye(2))
    assert output.data.tolist() == [2, 2] and calls == ["csr"]
