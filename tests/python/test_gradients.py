"""Every operator's gradient against finite differences in float64."""

import ndweave as mx
import numpy as np
import pytest
from contrib_gradient_cases import CONTRIB, CONTRIB_WITH_ZERO_GRADIENT, SURROGATES
from gradient_cases import DIFFERENTIABLE, HEADS, NO_ARRAY_INPUT, ROUNDED, ZERO_GRADIENT, Uniform
from linalg_gradient_cases import LINALG
from model_gradient_cases import MODELS, MODELS_WITH_ZERO_GRADIENT
from ndweave import autograd
from ndweave._table import OPERATORS
from np_gradient_cases import NP, NP_WITH_ZERO_GRADIENT, NP_WITHOUT_INPUTS
from support import array

STEP = 1e-6
ROWS = sorted({operator._names[0] for operator in OPERATORS.values()})


def is_varied(spec):
    return isinstance(spec, tuple | Uniform)


def draw(rng, spec):
    if is_varied(spec):
        spec = Uniform(spec) if isinstance(spec, tuple) else spec
        return rng.uniform(spec.low, spec.high, spec.shape)
    return np.array(spec, float) if isinstance(spec, list) else spec


def variables(values):
    arrays = [array(value) for value in values]
    for x in arrays:
        x.attach_grad()
    return arrays


def outputs_of(operator, case, inputs):
    mx.random.seed(1)
    result = operator(*(case.before(*inputs) if case.before else inputs), **case.attributes)
    results = result if isinstance(result, list) else [result]
    results = case.after(*results) if case.after else results
    return results if case.output is None else [results[case.output]]


def weighted_sum(arrays, seed):
    rng = np.random.default_rng(seed)
    return sum((x * array(rng.uniform(0.5, 1.5, x.shape))).sum() for x in arrays)


def assert_slopes(rng, case, values, gradients, function, note):
    """Each gradient gives the slope of `function` in a random direction."""
    for at, (spec, gradient) in enumerate(zip(case.inputs, gradients, strict=True)):
        gradient = gradient.asnumpy()
        if not is_varied(spec):
            assert not gradient.any(), f"input {at} of {note}"
            continue
        direction = rng.normal(size=gradient.shape)
        after, before = (
            function([*values[:at], values[at] + step * direction, *values[at + 1 :]])
            for step in (STEP, -STEP)
        )
        terms = gradient * direction
        tolerance = 1e-6 * np.linalg.norm(terms) + 1e-8 * max(1, abs(after))
        assert abs(terms.sum() - (after - before) / (2 * STEP)) < tolerance, f"input {at} of {note}"


def check_derivatives(rng, operator, case):
    values = [draw(rng, spec) for spec in case.inputs]

    def scalar(inputs, derivatives):
        """A number that depends on every output, or on every derivative of some order."""
        with autograd.record(case.training):
            # The curve makes the gradient that reaches the operator depend on the inputs too.
            outputs = (y.astype("float64") for y in outputs_of(operator, case, inputs))
            total = weighted_sum((y + 0.25 * y * y for y in outputs), 0)
            for order in range(derivatives):
                total = weighted_sum(autograd.grad(total, inputs, create_graph=True), order + 1)
        return total

    for order in range(case.orders):
        inputs = variables(values)
        for x, spec in zip(inputs, case.inputs, strict=True):
            x.grad[:] = is_varied(spec)  # It must be overwritten, even by a zero.
        scalar(inputs, order).backward()
        gradients = [x.grad for x in inputs]
        assert order or any(gradient.asnumpy().any() for gradient in gradients), case

        def function(values, order=order):
            return scalar(variables(values), order).item()

        assert_slopes(rng, case, values, gradients, function, f"{case} at order {order + 1}")


def check_head(rng, operator, case):
    values = [draw(rng, spec) for spec in case.inputs]

    def slopes(inputs):
        with autograd.record():
            total = weighted_sum(outputs_of(operator, case, inputs), 0)
            gradients = autograd.grad(total, inputs, create_graph=True)
            return gradients, weighted_sum(gradients, 1)

    inputs = variables(values)
    gradients, total = slopes(inputs)
    assert_slopes(rng, case, values, gradients, lambda values: case.loss(*values), case)

    # That gradient has an ordinary derivative.
    [data, *labels] = inputs
    second = autograd.grad(total, data) + [0 * label for label in labels]
    assert_slopes(rng, case, values, second, lambda x: slopes(variables(x))[1].item(), case)


def check_rounded(rng, operator, case):
    values = [draw(rng, spec) for spec in case.inputs]
    inputs = variables(values)
    with autograd.record():
        total = weighted_sum(outputs_of(operator, case, inputs), 0)

    def function(values):
        return weighted_sum([array(case.loss(*values))], 0).item()

    assert_slopes(rng, case, values, autograd.grad(total, inputs), function, case)


def check_zero(rng, operator, case):
    inputs = variables(draw(rng, spec) for spec in case.inputs)
    for x in inputs:
        x.grad[:] = 1
    with autograd.record():
        outputs = outputs_of(operator, case, inputs)
    autograd.backward(outputs)
    assert not any(x.grad.asnumpy().any() for x in inputs), case


def check_no_input(_, operator, __):
    parameters = operator._typed_signature.partition("out:")[0]
    assert "NDArray" not in parameters


def check_no_result(_, operator, __):
    [x] = variables([np.ones(2)])
    with autograd.record():
        assert operator(x, num_arrays=1) == []
    assert x.tolist() == [0, 0]


CHECKS = [
    (check_derivatives, DIFFERENTIABLE),
    (check_derivatives, LINALG),
    (check_derivatives, MODELS),
    (check_zero, MODELS_WITH_ZERO_GRADIENT),
    (check_derivatives, CONTRIB),
    (check_rounded, SURROGATES),
    (check_zero, CONTRIB_WITH_ZERO_GRADIENT),
    (check_derivatives, NP),
    (check_zero, NP_WITH_ZERO_GRADIENT),
    (check_no_input, NP_WITHOUT_INPUTS),
    (check_no_result, {"reset_arrays": [None]}),
    (check_head, HEADS),
    (check_rounded, ROUNDED),
    (check_zero, ZERO_GRADIENT),
    (check_no_input, dict.fromkeys(NO_ARRAY_INPUT, (None,))),
]


@pytest.mark.parametrize("row", ROWS)
def test_gradient(rng, row):
    operator = OPERATORS[row]
    entries = [
        (check, table[name]) for check, table in CHECKS for name in operator._names if name in table
    ]
    assert len(entries) == 1, f"{row} needs exactly one entry in gradient_cases.py"
    [(check, cases)] = entries
    assert cases
    for case in cases:
        check(rng, operator, case)


def test_every_entry_names_an_operator():
    assert {name for _, table in CHECKS for name in table} <= OPERATORS.keys()


def test_a_slope_just_below_the_largest_float_does_not_overflow():
    x = array(np.array([1e-29], "float32"))
    x.attach_grad()
    with autograd.record():
        y = mx.nd.rcbrt(x)
    y.backward()
    np.testing.assert_allclose(x.grad.asnumpy(), -(1e-29 ** (-4 / 3)) / 3, rtol=1e-5)
