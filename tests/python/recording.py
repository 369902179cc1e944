"""What the tests of autograd share."""

import numpy as np
from ndweave import autograd, nd


def variable(values, grad_req="write", dtype="float32"):
    x = nd.array(values, dtype=dtype)
    x.attach_grad(grad_req)
    return x


def gradient(function, values):
    x = variable(values)
    with autograd.record():
        y = function(x)
    y.backward()
    return x.grad.tolist()


def derivatives(function, values, count):
    x, found = variable(values), []
    with autograd.record():
        y = function(x)
        for _ in range(count):
            [y] = autograd.grad(y, x, create_graph=True)
            found.append(y.tolist())
    return found


def program(source):
    """A function of `x` that runs these statements and returns `y`."""

    def function(x):
        names = {"x": x, "nd": nd, "np": np, "autograd": autograd}
        exec(source, names)
        return names["y"]

    return function


def modes():
    return autograd.is_recording(), autograd.is_training()
