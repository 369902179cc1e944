"""Contexts and the shape mode, which belong to a thread."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import ndweave as mx
import pytest
from ndweave import nd


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_contexts_are_values():
    assert mx.cpu() == mx.cpu(0) == mx.Context("cpu") == mx.Context(mx.cpu())
    assert len({mx.cpu(), mx.cpu(0), mx.cpu(1), mx.gpu(0), mx.cpu_pinned()}) == 4
    assert mx.cpu() != "cpu(0)"
    assert (str(mx.gpu(2)), mx.gpu(2).device_type, mx.gpu(2).device_id) == ("gpu(2)", "gpu", 2)
    assert pickle.loads(pickle.dumps(mx.cpu(3))) == mx.cpu(3)


@pytest.mark.parametrize(("kind", "number"), [("tpu", 0), ("cpu", -1), ("cpu", 2**40)])
def test_a_bad_context_is_named(kind, number):
    with pytest.raises(mx.MXNetError, match=rf"{kind}\({number}\)"):
        mx.Context(kind, number)


def test_with_blocks_nest_and_unwind():
    one = mx.cpu(1)
    with one:
        with pytest.raises(KeyError), mx.cpu(2), one:
            raise KeyError(mx.current_context())
        assert mx.current_context() == one
    assert mx.current_context() == mx.cpu(0)


def test_new_arrays_take_the_current_context_and_results_their_operands():
    outside = nd.ones((2, 2))
    with mx.cpu(1):
        made = [nd.ones(1), nd.empty(1), nd.array([1]), nd.arange(2), nd.eye(2), nd.full(1, 2)]
        results = [outside + 1, outside.T, outside[[0]], outside.sum(), nd.zeros_like(outside)]
    assert {a.context for a in made} == {mx.cpu(1)}
    assert {a.ctx for a in results} == {mx.cpu(0)}


@pytest.mark.parametrize("size", [2, 5000])
def test_cpu_contexts_mix(size):
    total = nd.ones(size, mx.cpu(1)) + nd.ones(size, mx.cpu(0))
    assert (total.context, total.tolist()) == (mx.cpu(1), [2] * size)


def test_moving_copies_unless_the_array_is_already_there():
    a = nd.ones(2)
    assert a.as_in_context(mx.cpu()) is a
    moved, copied = a.as_in_context(mx.cpu(1)), a.copyto(mx.cpu())
    a += 1
    assert (moved.context, moved.tolist(), copied.tolist()) == (mx.cpu(1), [1, 1], [1, 1])
    assert a.copyto(moved) is moved
    assert (moved.context, moved.tolist()) == (mx.cpu(1), [2, 2])


def test_using_a_device_that_is_not_there_is_an_error():
    absent = mx.gpu(mx.context.num_gpus())
    for use in (nd.ones(1).copyto, lambda ctx: nd.zeros(1, ctx), lambda ctx: nd.array([1], ctx)):
        with pytest.raises(mx.MXNetError, match=rf"gpu\({absent.device_id}\) is not available"):
            use(absent)
    with absent, pytest.raises(mx.MXNetError, match="is not available"):
        nd.ones(1)


def test_other_threads_keep_their_own_context_and_shape_mode():
    with mx.cpu(1), mx.np_shape():
        assert in_another_thread(lambda: nd.ones(1).context) == mx.cpu(0)
        assert in_another_thread(mx.is_np_shape) is False


def test_shape_modes_nest_and_unwind():
    with mx.np_shape():
        with pytest.raises(KeyError), mx.util.np_shape(False):
            assert not mx.is_np_shape()
            raise KeyError
        assert mx.is_np_shape()
    assert (mx.set_np_shape(True), mx.set_np_shape(False)) == (False, True)


def test_use_np_shape_covers_a_whole_class():
    @mx.use_np_shape
    class Probe:
        def method(self):
            return mx.is_np_shape()

        attribute = property(method)
        static = staticmethod(lambda: mx.is_np_shape())

    assert [Probe().method(), Probe().attribute, Probe.static()] == [True] * 3
    assert not mx.is_np_shape()
