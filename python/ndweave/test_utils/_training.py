"""Checks of optimisers and Gluon blocks, and an iterator that takes no time to read."""

from collections.abc import Callable, Sequence
from typing import Any

from .. import autograd, io
from .. import ndarray as nd
from ._arrays import rand_ndarray
from ._comparing import assert_almost_equal, compare_ndarray_tuple, values_of

__all__ = ["DummyIter", "check_gluon_hybridize_consistency", "compare_optimizer"]


class DummyIter(io.DataIter):
    """Gives the first batch of another iterator for ever, to time training without its input."""

    def __init__(self, real_iter: Any) -> None:
        super().__init__(real_iter.batch_size)
        self.real_iter, self.the_batch = real_iter, next(real_iter)
        self.provide_data, self.provide_label = real_iter.provide_data, real_iter.provide_label

    def next(self) -> Any:
        """The same batch again."""
        return self.the_batch


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: float = 1e-4,
    atol: float = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Fails unless two optimisers make the same step, the first on dense copies of the arrays.

    With several `ntensors`, `shape` is a list, and the second gets all the weights in one call.

    >>> sgd, nag = mx.optimizer.SGD(), mx.optimizer.NAG()
    >>> mx.test_utils.compare_optimizer(sgd, nag, (2, 3), "float32", g_stype="row_sparse")
    """

    def draw(shape: Any, stype: str, density: float | None) -> Any:
        if stype == "default":
            return nd.random.uniform(shape=shape, dtype=dtype)
        return rand_ndarray(shape, stype, density, dtype)

    first, second = [], []
    for index, each in enumerate([shape] if ntensors == 1 else shape):
        weight, grad = draw(each, w_stype, 1), draw(each, g_stype, None)
        copies = weight.tostype("default"), grad.tostype("default")
        first.append((index, *copies, opt1.create_state_multi_precision(index, copies[0])))
        second.append((index, weight, grad, opt2.create_state_multi_precision(index, weight)))
        if compare_states:
            compare_ndarray_tuple(first[-1][3], second[-1][3])
    for arguments in first:
        opt1.update_multi_precision(*arguments)
    together = map(list, zip(*second, strict=True))
    opt2.update_multi_precision(*(second[0] if ntensors == 1 else together))
    for (_, weight1, _, state1), (_, weight2, _, state2) in zip(first, second, strict=True):
        if compare_states:
            compare_ndarray_tuple(state1, state2, rtol, atol)
        assert_almost_equal(weight1, weight2, rtol, atol)


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[Any],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Fails unless hybridizing keeps a block's output, which is NumPy's, and its gradients."""
    results, net = [], net_builder()
    net.initialize()
    for is_hybrid in (False, True):
        inputs = [it.copy() for it in data_l]
        net.hybridize(is_hybrid)
        for array in inputs if test_grad else ():
            array.attach_grad()
        with autograd.record() if test_grad else autograd.predict_mode():
            output = net(*inputs)
        if test_grad:
            output.backward()
        results.append([output, *(it.grad for it in inputs if test_grad)])
    compare_ndarray_tuple(results[0], results[1], rtol, atol)
    if numpy_func is not None:
        assert_almost_equal(results[0][0], numpy_func(*map(values_of, data_l)), rtol, atol)
