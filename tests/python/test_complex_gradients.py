"""Gradients of a real loss by complex arrays, which are `dL/dx + i dL/dy`, as in PyTorch."""

import numpy
import pytest
from complex_gradient_cases import CASES
from ndweave import autograd, np

STEP = 1e-6


def operands():
    draw = numpy.random.default_rng(5)
    z, w = draw.uniform(0.3, 1.2, (2, 3, 3)) * numpy.exp(1j * draw.uniform(-2.8, 2.8, (2, 3, 3)))
    return [z, w, draw.uniform(0.5, 1.5, (3, 3))]


def loss_of(source, np, z, w, x):
    def written(y, statement):
        y = y.copy()
        exec(statement, {"y": y, "z": z, "w": w, "x": x})
        return y

    def projector(vector):
        return np.outer(vector, vector.conj())

    def polar(parts):
        return (parts[0] * parts[1] ** 2) @ parts[2]

    def weighted_projectors(values, vectors):
        return (vectors * values) @ vectors.conj().T

    result = np.asarray(eval(source, locals()))
    weights = numpy.exp(1j * numpy.arange(1, result.size + 1)).reshape(result.shape)
    return (result * np.array(weights)).real.sum() + (abs(result + 3) ** 2).sum() / 8


def variables(values, dtype="complex128"):
    arrays = [
        np.array(it, dtype if it.dtype.kind == "c" else numpy.finfo(dtype).dtype) for it in values
    ]
    for array in arrays:
        array.attach_grad()
    return arrays


def gradients(source, values, dtype="complex128"):
    arrays = variables(values, dtype)
    with autograd.record():
        loss = loss_of(source, np, *arrays)
    loss.backward()
    assert [it.grad.dtype for it in arrays] == [it.dtype for it in arrays]
    return [it.grad.asnumpy() for it in arrays]


def directions(seed):
    draw = numpy.random.default_rng(seed)
    z, w = draw.normal(size=(2, 3, 3, 2)).view(complex)[..., 0]
    return [z, w, draw.normal(size=(3, 3))]


def moved(values, direction, by):
    return [it + by * along for it, along in zip(values, direction, strict=True)]


def inner(a, b):
    return sum(numpy.vdot(p, q).real for p, q in zip(a, b, strict=True))


@pytest.mark.parametrize("source", CASES)
def test_the_gradient_matches_differences_of_numpys_results(source):
    if numpy.__version__ < "2" and ("np.sign(" in source or "svdvals" in source):
        pytest.skip("NumPy 1 lacks this function, or defines it in another way")
    found = gradients(source, operands())
    for direction in map(directions, range(3)):
        ends = [loss_of(source, numpy, *moved(operands(), direction, by)) for by in (STEP, -STEP)]
        assert inner(found, direction) == pytest.approx(
            (ends[0] - ends[1]) / (2 * STEP), 1e-5, 1e-6
        )


@pytest.mark.parametrize("source", [it for it in CASES if "astype" not in it])
def test_complex64_has_the_same_gradient(source):
    wide, narrow = gradients(source, operands()), gradients(source, operands(), "complex64")
    scale = max(abs(it).max() for it in wide)
    for a, b in zip(narrow, wide, strict=True):
        numpy.testing.assert_allclose(a, b, atol=2e-4 * scale)


@pytest.mark.parametrize("source", CASES)
def test_the_second_derivative_matches_differences_of_the_first(source):
    arrays, direction = variables(operands()), directions(0)
    with autograd.record():
        # The squares involve every variable, whatever the case leaves out.
        loss = loss_of(source, np, *arrays) + sum((abs(it) ** 2).sum() for it in arrays)
        first = autograd.grad(loss, arrays, create_graph=True)
        slope = sum(
            (g * np.array(d.conj())).real.sum() for g, d in zip(first, direction, strict=True)
        )
    slope.backward()
    ahead, behind = (gradients(source, moved(operands(), direction, by)) for by in (STEP, -STEP))
    for array, along, a, b in zip(arrays, direction, ahead, behind, strict=True):
        expected = (a - b) / (2 * STEP) + 2 * along
        numpy.testing.assert_allclose(array.grad, expected, atol=1e-5 * abs(expected).max())


def test_the_gradient_of_a_singular_matrixs_determinant():
    [a] = variables([numpy.array([[1j, 2], [2j, 4]])])
    with autograd.record():
        loss = np.linalg.det(a).real
    loss.backward()
    numpy.testing.assert_allclose(a.grad, numpy.conj([[4, -2j], [-2, 1j]]), atol=1e-12)


def test_magnitudes_have_no_slope_at_zero():
    [z] = variables([numpy.zeros(2, complex)])
    with autograd.record():
        loss = (abs(z) + np.angle(z) + np.sign(z).real).sum() + np.linalg.norm(z)
    loss.backward()
    assert z.grad.tolist() == [0, 0]


def test_a_loss_must_be_real_unless_it_is_given_a_gradient():
    [z] = variables([numpy.array([1 + 2j])])
    with autograd.record():
        y = z * z
    with pytest.raises(ValueError, match="a loss must be real, not complex128"):
        y.backward()
    y.backward(np.array([1j]))
    assert z.grad.tolist() == [1j * (2 - 4j)]
