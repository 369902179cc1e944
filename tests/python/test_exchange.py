"""Memory that is shared with NumPy through DLPack, the buffer protocol and pickles."""

import array as stdlib_array
import ctypes
import gc
import hashlib
import io
import pickle
import sys
import threading
import weakref

import ndweave as mx
import numpy as np
import pytest
from ndweave import _core, autograd, nd
from support import (
    ALL_DTYPES,
    FUSED,
    NUMPY_DTYPES,
    SHAPES,
    SPLIT,
    array,
    assert_same,
    failure,
    run,
    sample,
)

HAS_DLPACK_1 = np.lib.NumpyVersion(np.__version__) >= "2.2.5"
needs_dlpack_1 = pytest.mark.skipif(not HAS_DLPACK_1, reason="NumPy's DLPack is read-only")

EXPORTS = [
    np.asarray,
    pytest.param(lambda x: np.asarray(memoryview(x)), id="memoryview"),
    pytest.param(lambda x: x.__array__(copy=False), id="__array__"),
    pytest.param(np.from_dlpack, marks=needs_dlpack_1),
]
IMPORTS = [_core.import_buffer, _core.import_dlpack]
VIEWS = {
    "transposed": lambda a: a.transpose(2, 0, 1),
    "gapped": lambda a: a[1:, ::2, 3::3],
    "reversed": lambda a: a[::-1, :, ::-2],
    "one reversed row": lambda a: a[::-1][:1, 2],
    "one element": lambda a: a[2, 3, 4, ...],
    "empty": lambda a: a[::-1, 5:5],
}


def address(values):
    return values.__array_interface__["data"][0]


def is_lazy(x):
    """Whether a step on `x`, which is large enough to fuse, waits in the window."""
    nd.waitall()
    before = _core.allocations()
    _held = x + 1
    return _core.allocations() == before


def versioned(capsule):
    """The version and the flags in a capsule's structure, for as long as that lives."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    start = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return (ctypes.c_uint32 * 2).from_address(start), ctypes.c_uint64.from_address(start + 24)


def read_only(values):
    values.flags.writeable = False
    return values


class TestExport:
    @pytest.mark.parametrize("export", EXPORTS)
    @pytest.mark.parametrize("dtype", NUMPY_DTYPES)
    def test_every_dtype_and_shape(self, rng, export, dtype):
        for shape in SHAPES:
            values = sample(rng, shape, dtype)
            x = array(values)
            shared = export(x)
            assert shared.dtype.type is values.dtype.type
            np.testing.assert_array_equal(shared, values, strict=True)
            shared[...] = 1
            assert_same(x, np.ones_like(values))

    @pytest.mark.parametrize("export", EXPORTS)
    @pytest.mark.parametrize("size", [5, FUSED, SPLIT])
    def test_program_order_holds_both_ways(self, export, size):
        x = nd.ones(size) * 2
        earlier = x + 1
        shared = export(x)
        shared[:] = 10
        between = (x * 2).sum()
        shared[:] = 20
        x += nd.ones(size) * 3
        assert (shared == 23).all()
        x[1:] = 0
        assert shared.sum() == 23
        assert (earlier.min().item(), earlier.max().item(), between.item()) == (3, 3, 20 * size)

    def test_products_follow_that_order_too(self):
        x = nd.ones((400, 400))
        earlier = nd.dot(x, x)
        shared = np.asarray(x)
        shared[:] = 2
        between = nd.dot(x, x.T)
        shared[:] = 0
        nd.relu(nd.dot(earlier, nd.eye(400)), out=x)
        assert (shared == 400).all() and (between.asnumpy() == 1600).all()

    @pytest.mark.parametrize("seed", range(5))
    def test_a_random_program_gives_what_numpy_gives(self, seed):
        rng = np.random.default_rng(seed)
        model = [sample(rng, FUSED, "int32") for _ in range(3)]
        arrays, shared = [array(it) for it in model], {}
        for _ in range(300):
            (i, j, k), action = rng.integers(3, size=3), rng.integers(7)
            if action == 0:
                shared[i] = np.asarray(arrays[i])
            elif action == 1:
                shared.pop(i, None)
            elif action == 2 and i in shared:
                shared[i] += 7
                model[i] += 7
            elif action == 3:
                arrays[i], model[i] = arrays[j] * 3 + arrays[k], model[j] * 3 + model[k]
                shared.pop(i, None)
            elif action == 4:
                arrays[i][1:] = arrays[j][:-1] - arrays[k][1:]
                model[i][1:] = model[j][:-1] - model[k][1:]
            elif action == 5 and j in shared:
                arrays[i][:] = nd.from_dlpack(shared[j][::-1])
                model[i][:] = model[j][::-1].copy()
            for at, values in shared.items():
                np.testing.assert_array_equal(values, model[at])
        for got, want in zip(arrays, model, strict=True):
            assert_same(got, want)

    def test_the_array_is_lazy_again_after_the_last_export(self):
        x = nd.ones(FUSED * 2)
        assert is_lazy(x)
        exports = [np.asarray(x[3:]), x.__dlpack__(), memoryview(x), np.from_dlpack(x)]
        while exports:
            assert not is_lazy(x)
            exports.pop()
        assert is_lazy(x)
        copies = np.array(x), x.asnumpy(), x.__array__(copy=True), x.__dlpack__(copy=True)
        assert is_lazy(x)
        x += 1
        assert [it[0] for it in copies[:3]] == [1, 1, 1]

    @pytest.mark.parametrize("exported", ["before", "after"])
    def test_the_gradient_is_that_of_what_was_recorded(self, exported):
        x = nd.full(FUSED, 3)
        x.attach_grad()
        shared = np.asarray(x) if exported == "before" else None
        with autograd.record():
            y = (x * x).sqrt()
        np.asarray(x if shared is None else shared)[:] = -100
        np.asarray(y)[:] = 50
        gradient = np.asarray(x.grad)
        y.backward()
        assert (gradient == 1).all()

    @pytest.mark.parametrize("size", [5, SPLIT])
    def test_exported_memory_is_never_reused(self, size):
        x = nd.ones(size) + 1
        shared = np.from_dlpack(x)
        y = x * 5
        del x
        for _ in range(20):
            y = y + 1
            y.wait_to_read()
        assert (shared == 2).all()

    @pytest.mark.parametrize("export", [np.asarray, memoryview, np.from_dlpack, pickle.dumps])
    def test_a_failed_array_raises(self, export):
        x = nd.random.normal(0, -1, FUSED)
        assert str(failure(lambda: export(x))) == str(failure(lambda: x))
        x[:] = 1
        assert is_lazy(x)

    @pytest.mark.parametrize(
        "make",
        [
            lambda: nd.ones((2, 2), dtype="bfloat16"),
            lambda: nd.ones((2, 2)).tostype("csr"),
            lambda: nd.ones((2, 2)).tostype("row_sparse"),
        ],
    )
    def test_what_numpy_cannot_share_is_copied(self, make):
        x = make()
        np.testing.assert_array_equal(np.asarray(x), np.ones((2, 2), "float32"), strict=True)
        with pytest.raises(BufferError, match=r"bfloat16|dense"):
            memoryview(x)
        with pytest.raises(ValueError, match=r"bfloat16|dense"):
            x.__array__(copy=False)

    def test_another_dtype_is_a_copy(self):
        x = nd.ones(2)
        assert x.__array__("float64").dtype == np.float64
        assert address(x.__array__("float32", copy=False)) == address(np.asarray(x))
        with pytest.raises(ValueError, match="only in a copy"):
            x.__array__("float64", copy=False)

    def test_consumers_of_plain_bytes(self):
        x = nd.zeros((2, 3), dtype="uint8")
        assert io.BytesIO(b"abcdef").readinto(x) == 6
        assert bytes(x) == b"abcdef"
        assert hashlib.sha1(x).digest() == hashlib.sha1(b"abcdef").digest()
        transposed = nd.from_dlpack(np.asarray(x).T)
        assert bytes(transposed) == b"adbecf"
        with pytest.raises(BufferError, match="not contiguous"):
            hashlib.sha1(transposed)

    def test_the_none_array_is_refused(self):
        for export in (memoryview, np.asarray, np.from_dlpack, nd.from_dlpack):
            with pytest.raises(mx.MXNetError, match="none array"):
                export(nd.NDArray(None))

    def test_an_interruption_is_not_lost_in_numpy(self):
        run("""
            import signal
            def interrupt(*_):
                raise KeyboardInterrupt
            signal.signal(signal.SIGALRM, interrupt)
            x = nd.ones((3000, 3000))
            x = nd.dot(nd.dot(nd.dot(x, x), x), x)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.01)
                np.asarray(x)
                signal.pause() if signal.getitimer(signal.ITIMER_REAL)[0] else os._exit(1)
            except KeyboardInterrupt:
                os._exit(0)
        """)


class TestImport:
    @pytest.mark.parametrize("take", IMPORTS)
    @pytest.mark.parametrize("dtype", NUMPY_DTYPES)
    @pytest.mark.parametrize("view", VIEWS)
    def test_any_strides_both_ways(self, rng, take, dtype, view):
        whole = sample(rng, (7, 30, 41), dtype)
        values, expected = VIEWS[view](whole), whole.copy()
        x = take(values, False)
        assert_same(x, values)
        for back in (np.asarray(x), np.from_dlpack(x)):
            np.testing.assert_array_equal(back, values, strict=True)
            assert not values.size or address(back) == address(values)
        x[...] = 1
        VIEWS[view](expected)[...] = 1
        np.testing.assert_array_equal(whole, expected)

    @pytest.mark.parametrize("take", IMPORTS)
    def test_program_order_and_overlap(self, take):
        values = np.arange(SPLIT, dtype="float64")
        x, backwards = take(values, None), take(values[::-1], None)
        doubled = x * 2
        x[:] = backwards
        assert (values == np.arange(SPLIT)[::-1]).all()
        values[:] = 0
        assert_same(doubled, np.arange(SPLIT) * 2.0)
        assert x.max().item() == 0

    @pytest.mark.parametrize("take", IMPORTS)
    def test_a_copy_is_an_ordinary_array(self, take):
        values = np.ones(SPLIT)
        x = take(values[::-2], True)
        values[:] = 0
        assert is_lazy(x) and x.min().item() == 1

    @pytest.mark.parametrize(
        "take", [_core.import_buffer, pytest.param(_core.import_dlpack, marks=needs_dlpack_1)]
    )
    def test_read_only_memory_is_never_written(self, take):
        values = read_only(np.ones((3, 3), "float32"))
        x, other = take(values, False), nd.zeros((3, 3))
        writes = [
            lambda: x.__iadd__(1),
            lambda: x.__setitem__(0, 5),
            lambda: x[1].__setitem__(..., 5),
            lambda: x.__setitem__([0, 2], 5),
            lambda: x.__setitem__(np.eye(3, dtype=bool), 5),
            lambda: x.reshape(-1).detach().__imul__(2),
            lambda: nd.dot(other, other, out=x),
            lambda: other.copyto(x),
            lambda: other.tostype("csr").copyto(x),
            lambda: nd.random.uniform(out=x),
            lambda: nd.sgd_update(x, other + 1, lr=1, out=x),
            lambda: nd.sgd_update(x, (other + 1).tostype("row_sparse"), lr=1, out=x),
            lambda: nd.sgd_mom_update(other, other + 1, x, lr=1, out=other),
            lambda: mx.tensor.transfer(other, x),
            lambda: x.to_dlpack_for_write(),
            lambda: x.__dlpack__(copy=False),
        ]
        for write in writes:
            assert "read-only" in str(failure(write))
        assert not x.writable and memoryview(x).readonly and not np.asarray(x).flags.writeable
        with pytest.raises(TypeError):
            io.BytesIO(b"1234").readinto(x)
        assert not nd.from_dlpack(x.__dlpack__(max_version=(1, 0))).writable
        for copy in (take(values, True), nd.from_dlpack(x.__dlpack__()), x + 0):
            copy += 1
        assert (values == 1).all()

    def test_a_broadcast_view(self):
        values = np.broadcast_to(np.arange(3.0), (FUSED, 3))
        x = _core.import_buffer(values, False)
        assert_same(x + 1, values + 1)
        assert np.asarray(x).strides == (0, 8) and not x.writable
        assert_same(nd.from_dlpack(x.to_dlpack_for_read()), values)

    @pytest.mark.parametrize(
        ("values", "why"),
        [
            (np.arange(12, dtype=np.dtype("i4").newbyteorder()).reshape(3, 4).T, "order"),
            (np.array(2.5, dtype=np.dtype("f8").newbyteorder()), "order"),
            (np.arange(33, dtype="uint8")[1:].view("uint32")[::-1], "aligned"),
            (np.array([(1.5, 1), (2.5, 2)], dtype="f4, u1")["f0"], "aligned"),
            (np.lib.stride_tricks.sliding_window_view(np.arange(6), 3), "overlap"),
        ],
    )
    def test_what_cannot_be_shared_is_copied_if_allowed(self, values, why):
        with pytest.raises(ValueError, match=why):
            _core.import_buffer(values, False)
        for copy in (None, True):
            x = _core.import_buffer(values, copy)
            assert_same(x, values.astype(values.dtype.newbyteorder("=")))
            assert x.writable

    def test_other_buffers(self):
        numbers = stdlib_array.array("q", [1, 2, 3])
        _core.import_buffer(memoryview(numbers)[::2], False)[:] = 9
        assert numbers.tolist() == [9, 2, 9]
        assert_same(_core.import_buffer(b"ab", None), np.array([97, 98], "uint8"))
        assert_same(_core.import_buffer(bytearray(), False), np.zeros(0, "uint8"))
        matrix = (ctypes.c_double * 2 * 2)((1, 2), (3, 4))
        assert_same(_core.import_buffer(matrix, False), [[1.0, 2.0], [3.0, 4.0]])
        assert_same(_core.import_buffer(ctypes.c_int16(5), False), np.int16(5))
        assert _core.import_buffer(np.float32(2), None).writable

    def test_bfloat16(self):
        x = nd.array([1.5, -2], dtype="bfloat16")
        nd.from_dlpack(x.__dlpack__())[0] = 3
        assert x.tolist() == [3, -2]
        assert nd.from_numpy(np.array([0x3FC0], "uint16").view(x.dtype)).tolist() == [1.5]

    @pytest.mark.parametrize("take", IMPORTS)
    def test_bad_sources(self, take):
        with pytest.raises(TypeError):
            take([1, 2], None)
        with pytest.raises((mx.MXNetError, BufferError), match=r"dtype"):
            take(np.array(["text"]), None)
        with pytest.raises(BufferError, match="dense"):
            take(nd.ones((2, 2)).tostype("csr"), None)

    @pytest.mark.parametrize("take", IMPORTS)
    def test_an_own_array_stays_lazy(self, take):
        x = nd.zeros(FUSED)
        alias, copy = take(x, False), take(x, True)
        alias += 1
        assert is_lazy(x) and (x[0].item(), copy[0].item()) == (1, 0)

    def test_from_numpy_is_as_in_mxnet(self):
        for values in (np.ones((3, 2), "float32"), np.array(1), np.zeros((1, 0, 2))):
            assert_same(nd.from_numpy(values, zero_copy=False), values)
            assert values.flags.writeable
            assert_same(nd.from_numpy(values), values)
            nd.from_numpy(values)[...] = 100
            assert (values == 100).all() and not values.flags.writeable
        assert not nd.from_numpy(read_only(np.ones(2))).writable
        with pytest.raises(ValueError, match="C-contiguous"):
            nd.from_numpy(np.ones((3, 2)).T)
        with pytest.raises(TypeError, match="expected a NumPy array"):
            nd.from_numpy([1])


class TestCapsules:
    def test_mxnets_calls(self):
        x = nd.zeros((2, 3))
        capsules = [x.to_dlpack_for_read(), x.to_dlpack_for_write()]
        capsules += [nd.to_dlpack_for_read(x), nd.to_dlpack_for_write(x)]
        aliases = [nd.from_dlpack(capsule) for capsule in capsules]
        x += 1
        del x
        aliases[1] += 1
        for capsule, alias in zip(capsules, aliases, strict=True):
            assert '"used_dltensor"' in repr(capsule) and alias.tolist() == [[2] * 3] * 2
            with pytest.raises(BufferError, match="only once"):
                nd.from_dlpack(capsule)

    def test_versions_and_flags(self):
        x, fixed = nd.ones(FUSED), _core.import_buffer(b"ab", False)
        assert x.__dlpack_device__() == nd.ones(1, mx.cpu(3)).__dlpack_device__() == (1, 0)
        for version in (None, (0, 8)):
            assert '"dltensor"' in repr(x.__dlpack__(max_version=version))
        for source, copy, expected in [(x, None, 0), (x, True, 2), (fixed, False, 1)]:
            capsule = source.__dlpack__(max_version=(2, 0), dl_device=(1, 0), copy=copy)
            version, flags = versioned(capsule)
            assert (list(version), flags.value) == ([1, 0], expected)
        assert is_lazy(nd.from_dlpack(x.__dlpack__(max_version=(1, 0), copy=True)))

    def test_a_refused_capsule_is_still_its_makers(self):
        x = nd.ones(FUSED)
        capsule = x.__dlpack__(max_version=(1, 0))
        versioned(capsule)[0][0] = 2
        with pytest.raises(BufferError, match=r"DLPack 2\.0"):
            nd.from_dlpack(capsule)
        assert not is_lazy(x)
        del capsule
        assert is_lazy(x)

    def test_other_devices_and_streams(self):
        class OnGpu:
            def __dlpack_device__(self):
                return 2, 0

            def __dlpack__(self, *, dl_device, max_version):
                return nd.ones(2).__dlpack__(dl_device=dl_device, max_version=max_version)

        with pytest.raises(BufferError, match="copy=True"):
            nd.from_dlpack(OnGpu())
        assert nd.from_dlpack(OnGpu(), copy=True).tolist() == [1, 1]
        with pytest.raises(BufferError, match=r"device \(2, 0\)"):
            nd.ones(2).__dlpack__(dl_device=(2, 0))
        with pytest.raises(ValueError, match="no streams"):
            nd.ones(2).__dlpack__(stream=5)

    def test_a_producer_from_before_version_1(self):
        values = np.zeros(2)

        class Old:
            def __dlpack__(self, stream=None):
                return values.__dlpack__()

        nd.from_dlpack(Old(), copy=False)[:] = 4
        assert values.tolist() == [4, 4]

    def test_a_newer_producer_that_gives_no_flags_is_read_only(self):
        class LikeJax:
            def __dlpack__(self, *, max_version=None):
                return np.zeros(2).__dlpack__()

        assert not nd.from_dlpack(LikeJax()).writable


class TestLifetimes:
    @pytest.mark.parametrize("take", IMPORTS)
    def test_the_owner_goes_with_the_last_view_on_a_calling_thread(self, take):
        values, released = np.ones(SPLIT), []
        weakref.finalize(values, lambda: released.append(threading.get_ident()))
        x = take(values, False)
        view, total = np.asarray(x[5:]), (x * 2).sum()
        del values, x
        gc.collect()
        assert not released and view[0] == 1
        del view
        assert total.item() == 2 * SPLIT
        # A worker may have been the last to let go, and then a later wait releases the owner.
        for _ in range(1_000_000):
            if released:
                break
            nd.waitall()
        assert released == [threading.get_ident()]

    def test_either_side_is_dropped_on_any_thread(self):
        def work(pairs):
            while pairs:
                x, values = pairs.pop()
                x += 1
                results.append(values[-1])

        shares, results = [[], [], []], []
        for pairs in shares:
            for _ in range(20):
                x, values = nd.ones(FUSED), np.ones(FUSED)
                pairs += [(x, np.from_dlpack(x)), (nd.from_dlpack(values), values)]
        threads = [threading.Thread(target=work, args=(pairs,)) for pairs in shares]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert results == [2] * 120

    def test_a_drop_during_an_exception_keeps_the_exception(self):
        with pytest.raises(ZeroDivisionError):
            _ = nd.from_dlpack(np.ones(2)), nd.from_dlpack(np.ones(2)).__dlpack__(), 1 / 0

    def test_a_long_chain_and_the_end_of_the_interpreter(self):
        done = run("""
            x = nd.ones(3)
            for _ in range(20_000):
                x = nd.from_dlpack(np.asarray(x))
            del x
            a, b = nd.from_dlpack(np.ones(9999)), nd.from_numpy(np.ones(9999))
            kept = [np.asarray(a), a.__dlpack__(), memoryview(b), np.from_dlpack(b), a * b + 1]
            kept.append(kept)
            sys.kept = np.kept = kept
        """)
        assert not done.stderr

    def test_a_buffer_is_released(self):
        values = bytearray(8)
        before = sys.getrefcount(values)
        x = _core.import_buffer(values, False)
        with pytest.raises(BufferError):
            values.append(0)
        del x
        values.append(0)
        assert sys.getrefcount(values) == before


class TestPickles:
    def apart(self, x):
        buffers = []
        return pickle.dumps(x, 5, buffer_callback=buffers.append), buffers

    @pytest.mark.parametrize("dtype", ALL_DTYPES)
    def test_out_of_band_nothing_is_copied(self, dtype):
        for shape in SHAPES:
            x = nd.zeros(shape, mx.cpu(1), dtype)
            head, buffers = self.apart(x)
            y = pickle.loads(head, buffers=buffers)
            assert len(head) < 200 and buffers[0].raw().nbytes == x.nbytes
            assert (y.shape, y.dtype, y.context) == (x.shape, x.dtype, x.context)
            y[...] = 1
            assert (x.asnumpy() == 1).all()

    def test_in_band_the_array_is_ordinary(self):
        x = nd.ones(FUSED)
        y = pickle.loads(pickle.dumps(x, 5))
        y += 1
        assert is_lazy(x) and is_lazy(y) and (x[0].item(), y[0].item()) == (1, 2)

    def test_a_read_only_or_unaligned_buffer_is_copied(self):
        head, [buffer] = self.apart(nd.arange(4))
        contents = bytes(buffer)
        for given in (contents, memoryview(bytearray(b"." + contents))[1:]):
            y = pickle.loads(head, buffers=[given])
            y += 1
            assert y.tolist() == [1, 2, 3, 4] and bytes(given) == contents
        with pytest.raises(ValueError, match="16 bytes, and its buffer has 3"):
            pickle.loads(head, buffers=[b"abc"])

    @pytest.mark.parametrize("view", VIEWS)
    def test_views(self, rng, view):
        values = VIEWS[view](read_only(sample(rng, (7, 30, 41), "int16")))
        head, buffers = self.apart(_core.import_buffer(values, False))
        y = pickle.loads(head, buffers=buffers)
        assert_same(y, values)
        assert y.writable

    def test_sparse_arrays_and_older_protocols_keep_mxnets_record(self):
        x = nd.eye(3)
        head, buffers = self.apart(x.tostype("csr"))
        y = pickle.loads(head)
        assert not buffers and type(y) is nd.sparse.CSRNDArray and y.tolist() == x.tolist()
        assert x.__reduce_ex__(4) == (nd.NDArray, (None,), {"handle": x.__getstate__()["handle"]})


@pytest.mark.parametrize("dialect", [nd, mx.np])
@pytest.mark.parametrize(
    "export", [np.asarray, np.array, memoryview, np.from_dlpack, nd.to_dlpack_for_read]
)
def test_a_recorded_array_goes_to_another_library_only_detached(dialect, export):
    w = dialect.ones(2)
    w.attach_grad()
    with mx.autograd.record():
        y = w * 2
        for recorded in (w, y, y[1:]):
            with pytest.raises(BufferError, match="detach"):
                export(recorded)
        for constant in (y.detach(), y > 0, dialect.ones(2)):
            export(constant)
        assert (y.asnumpy().tolist(), y[0].item()) == ([2, 2], 2)
    export(y)
