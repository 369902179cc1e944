"""A write that fails leaves its target's old values, and no failure goes unreported."""

import pickle
import sys

import numpy as np
import pytest
from ndweave import autograd, nd
from support import FUSED, SMALL, SPLIT, run

every_size = pytest.mark.parametrize("size", [SMALL, FUSED, SPLIT])
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="limits memory as Linux does")
LIMIT = """
        import resource

        def leave_room(megabytes):
            with open("/proc/self/statm") as figures:
                used = int(figures.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20),) * 2)
"""


def failed(*shape):
    return nd.take(nd.ones(3), nd.full(shape, 7), mode="raise")


def assert_raises_once(a, then):
    with pytest.raises(IndexError, match="index 7"):
        a.wait_to_read()
    np.testing.assert_array_equal(a.asnumpy(), then)


WRITES = [
    "a[nd.array([1, 7e6])] = 0",
    "a += bad",
    "a[:] = bad",
    "a[1:] = bad[1:]",
    "a[nd.array([1])] = bad[0]",
    "a[:] = a[::-1] + bad",
    "bad.copyto(a)",
    "nd.exp(bad * 2, out=a)",
    "nd.sort(bad, out=a)",
    "nd.sgd_update(a, bad, lr=1, out=a)",
]


@every_size
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("is_computed", [False, True])
def test_the_target_has_every_write_before_the_one_that_failed(size, write, is_computed):
    a = nd.arange(size)
    if is_computed:
        a.wait_to_read()
    a += 1
    exec(write, {"nd": nd, "a": a, "bad": failed(size) if "bad" in write else None})
    assert_raises_once(a, np.arange(size) + 1)


@every_size
@pytest.mark.parametrize(
    "read",
    [np.asarray, np.from_dlpack, nd.NDArray.wait_to_write, pickle.dumps, lambda a: a[1].item()],
)
def test_any_read_that_raises_the_error_ends_it(size, read):
    a = nd.ones(size)
    a += failed(size)
    with pytest.raises(IndexError):
        read(a)
    read(a)
    assert a.sum().item() == size


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("values", [[[1, 2], [0, 0]], [[1, 2], [3, 4]]])
@pytest.mark.parametrize("write", ["a += bad", "a[:] = bad", "nd.sgd_update(a, bad, lr=1, out=a)"])
def test_a_sparse_target_is_left_too(write, values, is_shared):
    a = nd.array(values).tostype("row_sparse")
    bad = nd.ones((2, 2)).tostype("row_sparse") * failed(2, 2)
    copies = [a.copy()] if is_shared else []
    with pytest.raises(IndexError):
        exec(f"{write}; a.wait_to_read()", {"nd": nd, "a": a, "bad": bad})
    assert all(it.tolist() == values for it in [a, *copies])


def test_a_product_leaves_its_target_too():
    out = nd.ones((400, 400))
    out.wait_to_read()
    out[:] = nd.dot(failed(400, 3), nd.ones((3, 400))) + 1
    assert_raises_once(out, 1)


@every_size
def test_other_targets_of_the_same_kernel_are_written(size):
    spoilt, fine, dropped, bad = nd.ones(size), nd.ones(size), nd.ones(size), failed(size)
    for it in (spoilt, fine, dropped):
        it.wait_to_read()
    before = nd.sort(dropped)
    dropped += 1
    fine += dropped
    spoilt += fine * bad
    del dropped
    assert_raises_once(spoilt, 1)
    assert (fine.min().item(), before.max().item()) == (3, 1)


@every_size
def test_what_was_issued_before_the_error_was_raised_has_failed_too(size):
    a, total = nd.ones(size), nd.zeros(size)
    a += failed(size)
    derived = a * 2
    a += 1
    total += a
    assert_raises_once(a, 1)
    for _ in range(2):
        with pytest.raises(IndexError):
            derived.wait_to_read()
    assert (total.max().item(), (a * 2).min().item()) == (0, 2)


@every_size
def test_each_write_that_is_lost_to_an_old_failure_raises_again(size):
    a, bad = nd.ones(size), failed(size)
    for _ in range(2):
        a += bad
        assert_raises_once(a, 1)
    a += bad
    with pytest.raises(IndexError):
        nd.waitall()
    assert a.max().item() == 1


@every_size
@pytest.mark.parametrize("join", [nd.stack, nd.add_n, lambda *x: nd.concat(*x, dim=0)])
def test_a_result_that_is_built_in_parts_is_never_read_half_built(size, join):
    result = join(nd.ones(size), failed(size))
    for _ in range(2):
        with pytest.raises(IndexError):
            result.wait_to_read()


def test_a_backward_pass_that_fails_leaves_the_gradient():
    w = nd.ones(3)
    w.attach_grad()
    for factor in (nd.full(3, 5), failed(3)):
        with autograd.record():
            y = w * factor
        y.backward()
    assert_raises_once(w.grad, 5)


@every_size
def test_memory_that_cannot_be_had_leaves_the_target(size):
    a = nd.ones(size)
    a += 1
    a += nd.empty(2**55)[:size]
    with pytest.raises(MemoryError):
        a.wait_to_read()
    assert (a.min().item(), a.max().item()) == (2, 2)


@needs_linux
def test_an_overlapping_update_that_finds_no_memory_leaves_the_target():
    code = """
        w = nd.ones(50_000_000)
        w.wait_to_read()
        leave_room(100)
        w += w[::-1]
        try:
            w.wait_to_read()
        except MemoryError:
            print(w[0].item())
    """
    assert run(LIMIT + code).stdout == "1.0\n"


@needs_linux
@pytest.mark.parametrize("make", ["x + 1", "x[1:]", "x.sum()", "nd.empty(3)"])
def test_running_out_of_memory_in_small_pieces_is_an_error(make):
    code = f"""
        x, kept = nd.ones(400), [None] * 1_000_000
        leave_room(20)
        try:
            for at in range(len(kept)):
                kept[at] = {make}
        except MemoryError:
            kept = None
            print(x.sum().item())
    """
    assert run(LIMIT + code, MALLOC_ARENA_MAX="1").stdout == "400.0\n"


@pytest.mark.skipif(sys.platform == "win32", reason="the report comes from C's atexit")
def test_a_failure_that_nobody_reads_is_reported_at_exit():
    write = "a = nd.zeros(3); a[nd.array([7])] = 1"
    assert "nothing read its result: assign: index 7" in run(write).stderr
    read = "\ntry: a.tolist()\nexcept mx.MXNetError: pass"
    assert run(write + read).stderr == ""
