"""The optimiser updates against references in NumPy, and the single pass that each makes."""

from types import SimpleNamespace

import numpy as np
import pytest
from ndweave import nd
from support import FLOATS, FUSED, SMALL, array, assert_close, assert_same, failure, run


def clipped(x, limit):
    return np.clip(x, -limit, limit) if limit >= 0 else x


def decayed_last(a, w, g):
    return clipped(g * a.rescale_grad, a.clip_gradient) + a.wd * w


def decayed_first(a, w, g):
    return clipped(g * a.rescale_grad + a.wd * w, a.clip_gradient)


def mix(share, old, new):
    return share * old + (1 - share) * new


# Each gives the new weights and then the new state.
def sgd(a, w, g):
    return [w - a.lr * decayed_last(a, w, g)]


def sgd_mom(a, w, g, mom):
    mom = a.momentum * mom - a.lr * decayed_last(a, w, g)
    return w + mom, mom


def nag_mom(a, w, g, mom):
    new = w + a.momentum**2 * mom - (1 + a.momentum) * a.lr * decayed_last(a, w, g)
    return new, a.momentum * mom - a.lr * decayed_last(a, new if a.in_place else w, g)


def adam(a, w, g, mean, var):
    g = decayed_first(a, w, g)
    mean, var = mix(a.beta1, mean, g), mix(a.beta2, var, g * g)
    return w - a.lr * mean / (np.sqrt(var) + a.epsilon), mean, var


def adamw(a, w, g, mean, var):
    g = clipped(g * a.rescale_grad, a.clip_gradient)
    mean, var = mix(a.beta1, mean, g), mix(a.beta2, var, g * g)
    return w - a.eta * (a.lr * mean / (np.sqrt(var) + a.epsilon) + a.wd * w), mean, var


def rmsprop(a, w, g, n):
    g = decayed_first(a, w, g)
    n = mix(a.gamma1, n, g * g)
    return clipped(w - a.lr * g / np.sqrt(n + a.epsilon), a.clip_weights), n


def rmspropalex(a, w, g, n, mean, delta):
    g = decayed_first(a, w, g)
    n, mean = mix(a.gamma1, n, g * g), mix(a.gamma1, mean, g)
    delta = a.gamma2 * delta - a.lr * g / np.sqrt(n - mean**2 + a.epsilon)
    return clipped(w + delta, a.clip_weights), n, mean, delta


def ftrl(a, w, g, z, n):
    g = clipped(g * a.rescale_grad, a.clip_gradient)
    z, n = z + g - (np.sqrt(n + g * g) - np.sqrt(n)) * w / a.lr, n + g * g
    shrunk = np.sign(z) * np.maximum(abs(z) - a.lamda1, 0)
    return -shrunk / ((a.beta + np.sqrt(n)) / a.lr + a.wd), z, n


def ftml(a, w, g, d, v, z):
    g = decayed_first(a, w, g)
    v = mix(a.beta2, v, g * g)
    new = (1 - a.beta1**a.t) / a.lr * (np.sqrt(v / (1 - a.beta2**a.t)) + a.epsilon)
    z = mix(a.beta1, z, g) - (new - a.beta1 * d) * w
    return -z / new, new, v, z


def signsgd(a, w, g):
    return [(1 - a.lr * a.wd) * w - a.lr * np.sign(g)]


def signum(a, w, g, mom):
    mom = mix(a.momentum, mom, -decayed_last(a, w, g))
    return (1 - a.lr * a.wd_lh) * w + a.lr * np.sign(mom), mom


COMMON = {"lr": 0.3, "wd": 0.2, "rescale_grad": 1.5, "clip_gradient": 0.7}
MOMENTUM, BETAS = {"momentum": 0.8}, {"beta1": 0.7, "beta2": 0.9, "epsilon": 0.01}
RMS = {"gamma1": 0.8, "epsilon": 0.01, "clip_weights": 0.9}

# The reference, how many arrays of state there are, and the attributes beside the common ones.
UPDATES = {
    "sgd_update": (sgd, 0, {}),
    "sgd_mom_update": (sgd_mom, 1, MOMENTUM),
    "nag_mom_update": (nag_mom, 1, MOMENTUM),
    "adam_update": (adam, 2, BETAS),
    "adamw_update": (adamw, 2, BETAS | {"eta": 0.6}),
    "rmsprop_update": (rmsprop, 1, RMS),
    "rmspropalex_update": (rmspropalex, 3, RMS | {"gamma2": 0.6}),
    "ftrl_update": (ftrl, 2, {"lamda1": 0.4, "beta": 0.5}),
    "ftml_update": (ftml, 3, BETAS | {"t": 3}),
    "signsgd_update": (signsgd, 0, {}),
    "signum_update": (signum, 1, MOMENTUM | {"wd_lh": 0.1}),
}
MIXED = ["sgd_update", "sgd_mom_update", "nag_mom_update", "adamw_update"]


def spelling(name, attributes):
    """The function under `nd`, and its keywords."""
    keywords = dict(attributes)
    if name == "ftml_update":
        keywords["clip_grad"] = keywords.pop("clip_gradient")
    return ("contrib." if "adamw" in name else "") + name, keywords


def update(name, attributes, *arrays, **more):
    function, keywords = spelling(name, attributes)
    return eval(f"nd.{function}")(*arrays, **keywords, **more)


def drawn(rng, size, states, dtype):
    """The weights, a gradient and the state, which is such that no variance is negative."""
    return [
        *rng.uniform(-1, 1, (2, size)).astype(dtype),
        *rng.uniform(0.3, 0.5, (states, size)).astype(dtype),
    ]


def expected(name, attributes, values, in_place=True):
    settings = SimpleNamespace(**attributes, in_place=in_place)
    return UPDATES[name][0](settings, *(x.astype(float) for x in values))


@pytest.mark.parametrize("name", UPDATES)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("size", "limit"), [(0, -1), (SMALL, -1), (FUSED, 0.7)])
@pytest.mark.parametrize("in_place", [False, True])
def test_an_update(rng, name, dtype, size, limit, in_place):
    _, states, attributes = UPDATES[name]
    attributes = COMMON | attributes | {"clip_gradient": limit}
    values = drawn(rng, size, states, dtype)
    weight, grad, *state = arrays = [array(x) for x in values]
    result = update(name, attributes, *arrays, out=weight if in_place else None)
    want = expected(name, attributes, values, in_place)
    for got, wanted in zip([result, *state], want, strict=True):
        assert_close(got, wanted, dtype, scale=2)
    assert_same(weight, result.asnumpy() if in_place else values[0])
    assert_same(grad, values[1])


@pytest.mark.parametrize("name", MIXED)
def test_mixed_precision_updates_the_float32_weights(rng, name):
    _, states, attributes = UPDATES[name]
    master, grad, *state = drawn(rng, FUSED, states, "float32")
    grad = grad.astype("float16")
    weight, *arrays = map(array, [master.astype("float16"), grad, *state, master])
    update(f"mp_{name}", COMMON | attributes, weight, *arrays, out=weight)
    want = expected(name, COMMON | attributes, [master, grad, *state])
    for got, wanted in zip([arrays[-1], *arrays[1:-1]], want, strict=True):
        assert_close(got, wanted, "float32", scale=2)
    assert_same(weight, arrays[-1].asnumpy().astype("float16"))


@pytest.mark.parametrize(
    "name", ["sgd_update", "sgd_mom_update", "mp_sgd_update", "mp_sgd_mom_update"]
)
def test_several_at_once_are_the_same_as_one_by_one(rng, name):
    _, states, attributes = UPDATES[name.removeprefix("mp_")]
    attributes = attributes | {"rescale_grad": 1.5, "clip_gradient": 0.7}
    runs = [drawn(rng, size, states + ("mp_" in name), "float32") for size in (SMALL, FUSED, 1)]
    lrs, wds = [0.1, 0.2, 0.3], [0.5, 0, 0.25]
    together, apart = ([[array(x) for x in arrays] for arrays in runs] for _ in "12")
    weights, flat = [arrays[0] for arrays in together], [x for arrays in together for x in arrays]
    update(f"multi_{name}", attributes, *flat, lrs=lrs, wds=wds, num_weights=3, out=weights)
    for arrays, others, lr, wd in zip(apart, together, lrs, wds, strict=True):
        update(name, attributes, *arrays, lr=lr, wd=wd, out=arrays[0])
        assert [x.tolist() for x in arrays] == [x.tolist() for x in others]


@pytest.mark.parametrize("factor", [0, np.inf, np.nan])
def test_adamw_skips_a_step_whose_factor_is_unusable(factor):
    arrays = [nd.ones(3) for _ in range(4)]
    nd.contrib.adamw_update(*arrays, nd.array([factor]), lr=1, eta=1, wd=0.5, out=arrays[0])
    assert [x.tolist() for x in arrays] == [[1, 1, 1]] * 4


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            "sgd_mom_update(w, w, m[:2], lr=1)",
            "`mom` must have the shape of `weight`, (3,), not (2,)",
        ),
        ("sgd_mom_update(w, w, m, lr=1, out=w[:2])", "`out` has (2,)"),
        ("sgd_mom_update(w, w.astype('int32'), m, lr=1)", "`grad` must hold floats"),
        ("sgd_mom_update(w, w, m)", "`lr`"),
        ("ftml_update(w, w, m, m, m, lr=1, t=0)", "`t` counts the updates from 1"),
        ("multi_sgd_mom_update(w, w, m, lrs=[1, 1], wds=[0])", "`num_weights` is 1"),
    ],
)
def test_a_refused_update_changes_nothing(call, words):
    w, m = nd.ones(3), nd.ones(3)
    assert words in str(failure(lambda: eval(f"nd.{call}", {"nd": nd, "w": w, "m": m})))
    assert w.tolist() == m.tolist() == [1, 1, 1]


def test_each_update_of_a_large_array_is_one_kernel():
    calls = []
    for name, (_, states, attributes) in UPDATES.items():
        single = [(name, "w, g", states)] + [(f"mp_{name}", "h, k", states + 1)] * (name in MIXED)
        for spelled, pair, count in single:
            function, keywords = spelling(spelled, COMMON | attributes)
            arrays = f"{pair}, *state[:{count}]"
            calls.append(f"nd.{function}({arrays}, **{keywords}, out={pair[0]})")
            if name in ("sgd_update", "sgd_mom_update"):
                calls.append(f"nd.multi_{function}({arrays}, lrs=[1], wds=[1], out=[{pair[0]}])")
    code = f"""
        w, g, *state = (nd.ones((300, 200)) for _ in range(5))
        h, k = (nd.ones((300, 200), dtype="float16") for _ in range(2))
        for call in {calls}:
            nd.waitall()
            print("call", file=sys.stderr, flush=True)
            eval(call)
        nd.waitall()
    """
    traces = run(code, NDWEAVE_TRACE="1").stderr.split("call\n")[1:]
    for call, trace in zip(calls, traces, strict=True):
        # AdamW first makes its factor an array of one element.
        kernels = [line for line in trace.splitlines() if " over () " not in line]
        assert len(kernels) == 1, (call, trace)
