"""Where the gradients of `np` are PyTorch's, and those of MXNet's dialects stay MXNet's."""

import pytest
from ndweave import autograd, nd, np, npx


@pytest.fixture(params=["NumPy", "MXNet"])
def is_numpy(request):
    npx.set_np(array=request.param == "MXNet")
    yield request.param == "NumPy"
    npx.reset_np()


def variable(values, dialect=np):
    x = dialect.array(values)
    x.attach_grad()
    return x


def test_a_view_of_a_variable_from_before_the_recording(is_numpy):
    w = variable([1.0, 1, 1, 1])
    layer, constant = w[1:][:2], w.detach()[:2]
    for _ in range(2):
        with autograd.record():
            loss = (3 * layer).sum() + (w * w).sum() + constant.sum()
        loss.backward()
        assert w.grad.tolist() == ([2, 5, 5, 2] if is_numpy else [2] * 4)


def test_such_a_view_in_nd_is_a_constant():
    w = variable([1, 1], nd)
    part = w[:1]
    with autograd.record():
        loss = (w * part).sum()
    loss.backward()
    assert w.grad.tolist() == [1, 1]


@pytest.mark.parametrize(("name", "sign"), [("max", 1), ("min", -1), ("nanmax", 1)])
def test_ties(is_numpy, name, sign):
    x = variable([[sign * 2.0, sign * 2, 0], [0, sign, 0]])
    with autograd.record():
        y = getattr(np, name)(x, axis=1)
    y.backward()
    share = 0.5 if is_numpy else 1
    assert x.grad.tolist() == [[share, share, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    "look_up",
    [
        lambda table, at, **mode: npx.embedding(at, table.T, input_dim=2, output_dim=1, **mode)[0],
        lambda table, at, **mode: npx.embedding(at, table.T, 2, 1, sparse_grad=True, **mode)[0],
        npx.pick,
    ],
)
def test_an_index_out_of_range(is_numpy, look_up):
    table, outside = np.array([[4.0, 5]]), np.array([2])
    assert look_up(table, np.array([0])).tolist() == [4]
    assert look_up(table, outside, mode="clip").tolist() == [5]
    if is_numpy:
        with pytest.raises(IndexError, match="index 2 is out of range"):
            look_up(table, outside)
    else:
        assert look_up(table, outside).tolist() == [5]


@pytest.mark.parametrize("dialect", [np, nd])
def test_a_gradient_can_be_scaled_and_assigned(dialect):
    w = variable([1.0, 2], dialect)
    held = w.grad
    with autograd.record():
        loss = (w * w).sum()
    loss.backward()
    w.grad *= 0.5
    assert held.tolist() == [1, 2]
    w.grad = w.grad + 1
    assert held.tolist() == [2, 3]
    with pytest.raises(ValueError, match="grad"):
        w.grad = dialect.ones(3)
    with pytest.raises(ValueError, match="attach_grad"):
        dialect.ones(2).grad = held


@pytest.mark.parametrize(
    "solve", [lambda a, b: np.linalg.pinv(a) @ b, lambda a, b: np.linalg.lstsq(a, b, None)[0]]
)
@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (2, 3)])
def test_least_squares_with_equal_singular_values(rng, solve, shape):
    a, b, direction = variable(np.eye(*shape)), np.arange(1.0, shape[0] + 1), rng.normal(size=shape)
    with autograd.record():
        loss = (solve(a, b) ** 2).sum()
    loss.backward()
    before, after = ((solve(a + step * direction, b) ** 2).sum() for step in (-1e-6, 1e-6))
    assert (a.grad * direction).sum() == pytest.approx((after - before) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    "spread",
    [
        np.linalg.norm,
        np.linalg.vector_norm,
        np.std,
        np.nanstd,
        lambda x: np.linalg.norm(x, 3),
        lambda x: np.hypot(x, x),
    ],
)
def test_a_norm_or_a_deviation_at_zero(spread):
    x = variable([0.0, 0])
    with autograd.record():
        y = spread(x)
    y.backward()
    assert x.grad.tolist() == [0, 0]
