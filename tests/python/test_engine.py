"""Failures, threads, processes and settings: none of them changes what a program means."""

import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import FUSED, SMALL, SPLIT, failure, run

every_size = pytest.mark.parametrize("size", [SMALL, FUSED, SPLIT])
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")


def failed(size):
    """An array whose operator fails on its data, after the call has returned."""
    return nd.scatter_nd(nd.ones(size), nd.full((1, size), 7654321), (size,))


def assert_failed(a):
    error = failure(a.asnumpy)
    assert isinstance(error, IndexError)
    assert str(error).startswith("scatter_nd: index 7654321 ")


class TestFailures:
    @every_size
    def test_every_read_raises(self, size):
        a = failed(size)
        for read in (a.asnumpy, a.asnumpy, a.wait_to_read, a.tolist, a[0].item, a.__repr__):
            assert "scatter_nd" in str(failure(read))

    @every_size
    def test_results_that_depend_on_one_fail(self, size):
        a = failed(size)
        for result in (a * 2 + 1, a.sum(), nd.dot(a, a), a.sort(), a[::2]):
            assert_failed(result)

    @every_size
    def test_other_results_of_the_same_kernel_do_not(self, size):
        a, b = failed(size), nd.ones(size)
        good = b + 1
        bad = good + a
        assert_failed(bad)
        assert good.sum().item() == 2 * size

    @every_size
    def test_only_a_whole_overwrite_clears_one(self, size):
        a = failed(size)
        a[1:] = 0
        assert_failed(a)
        a *= 0
        assert_failed(a)
        a[:] = 3
        assert a.min().item() == 3

    @every_size
    def test_waitall_reports_each_once_even_if_the_result_was_dropped(self, size):
        failed(size)
        kept = failed(size) + 1
        with pytest.raises(mx.MXNetError) as caught:
            nd.waitall()
        assert str(caught.value).count("7654321") == 2
        nd.waitall()
        assert_failed(kept)

    def test_running_out_of_memory_is_an_error_to_carry_on_from(self):
        huge = nd.ones(2**55) + 1
        assert isinstance(failure(huge.wait_to_read), MemoryError)
        with pytest.raises(MemoryError):
            huge.asnumpy()
        assert (nd.ones(SPLIT) + 1).sum().item() == 2 * SPLIT


class TestThreads:
    @pytest.fixture(autouse=True)
    def switch_often(self):
        before = sys.getswitchinterval()
        sys.setswitchinterval(1e-5)
        yield
        sys.setswitchinterval(before)

    @every_size
    def test_no_update_of_a_shared_array_is_lost_or_seen_half_done(self, size):
        shared = nd.zeros(size, dtype="int32")

        def work(amount):
            for step in range(100):
                nd.add(shared, amount, out=shared)
                if step % 10 == amount:
                    seen = shared.asnumpy()
                    assert seen.min() == seen.max()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, [1, 2, 3, 4]))
        assert np.unique(shared.asnumpy()).tolist() == [1000]

    @pytest.mark.parametrize("size", [SMALL, FUSED])
    def test_each_thread_sees_its_own_program_order(self, size):
        shared = nd.zeros((4, size), dtype="int64")

        def work(row):
            for step in range(1, 101):
                shared[row] = shared[row] * 2 - (step - 2)
                assert shared[row].max().item() == step
                (nd.waitall if row else nd.flush)()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        assert np.unique(shared.asnumpy()).tolist() == [100]


class TestProcesses:
    @needs_fork
    def test_fork_while_another_thread_computes(self):
        code = """
            import threading
            stop, started, square = threading.Event(), threading.Event(), nd.ones((200, 200))

            def compute():
                while not stop.is_set():
                    assert (nd.dot(square, square) + 1).min().item() == 201
                    started.set()

            thread = threading.Thread(target=compute)
            thread.start()
            started.wait()
            statuses = set()
            for step in range(20):
                pending = nd.ones(300_000) * step
                if (child := os.fork()) == 0:
                    right = (pending + 1).mean().item() == step + 1
                    os._exit(0 if right and nd.dot(square, square).max().item() == 200 else 1)
                statuses.add(os.waitpid(child, 0)[1])
            print(statuses, thread.is_alive(), pending.max().item())
            stop.set()
        """
        assert run(code, NDWEAVE_NUM_THREADS="3").stdout == "{0} True 19.0\n"

    @pytest.mark.parametrize("wait", ["a.wait_to_read()", "a.asnumpy()", "nd.waitall()"])
    def test_ctrl_c_interrupts_a_wait(self, wait):
        # The sum would take days, so only the interrupt can end the wait.
        code = f"""
            import signal, threading
            signal.signal(signal.SIGINT, signal.default_int_handler)
            a = nd.sin(nd.ones((2**24, 1)) + nd.ones((1, 2**24))).sum()
            nd.flush()
            try:
                threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
                {wait}
            except KeyboardInterrupt:
                print("interrupted", (nd.ones(3) + 1).tolist(), flush=True)
            os._exit(0)
        """
        assert run(code, NDWEAVE_NUM_THREADS="2").stdout == "interrupted [2.0, 2.0, 2.0]\n"

    @pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory figure")
    def test_the_queue_holds_bounded_memory(self):
        code = """
            def peak():
                with open("/proc/self/status") as status:
                    return int(status.read().split("VmHWM:")[1].split()[0]) // 1024

            x, total, before = np.ones(2**22, "float32"), nd.zeros(2**22), peak()
            for _ in range(60):
                total += nd.gammaln(nd.array(x) + 2)
            nd.waitall()
            print(peak() - before)
        """
        assert int(run(code).stdout) < 450  # MiB, of the 960 that were issued


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="knows glibc's fenv_t"
)
@pytest.mark.parametrize("threads", ["1", "3"])
def test_the_callers_floating_point_mode_changes_no_result(threads):
    code = """
        import ctypes

        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        arrays = [nd.array(np.full(size, 2.0**-126, "float32")) for size in (5, 5003, 300_007)]
        libm.fegetenv(mode)
        mode[7] |= 0x8040  # As torch.set_flush_denormal(True) does.
        libm.fesetenv(mode)
        for x in arrays * 3:
            for half in (x * 0.5, nd.dot(x[:, None], nd.full((1, 2), 0.5))):
                assert (half.asnumpy().view("uint32") == 1 << 22).all()
        libm.fegetenv(mode)
        print(hex(mode[7] & 0x8040))
    """
    assert run(code, NDWEAVE_NUM_THREADS=threads).stdout == "0x8040\n"


class TestSettings:
    @pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's list of the CPU's features")
    def test_these_tests_and_their_children_run_at_the_simd_level_asked_for(self, ndweave):
        needs = {"baseline": set(), "avx2": {"avx2", "fma"}, "avx512": {"avx512_vbmi2", "gfni"}}
        features = set(Path("/proc/cpuinfo").read_text().split())
        levels = [level for level, needed in needs.items() if needed <= features]
        asked = os.environ.get("NDWEAVE_SIMD")
        line = f"SIMD level  {asked if asked in levels else levels[-1]}"
        assert line in ndweave("info")[1].splitlines()
        assert line in run("mx._core.run_command(['info'])").stdout.splitlines()

    @pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory figure")
    @pytest.mark.parametrize(("pool", "kept"), [("1", 1), ("0", 0)])
    def test_freed_memory_is_kept_unless_the_pool_is_off(self, pool, kept):
        code = """
            def resident():
                with open("/proc/self/status") as status:
                    return int(status.read().split("RssAnon:")[1].split()[0])

            before = resident()
            nd.array(np.ones(2**24, "float32"))
            print(round((resident() - before) / 2**16))
        """
        assert int(run(code, NDWEAVE_POOL=pool).stdout) == kept

    def test_the_number_of_threads_changes_no_bit(self):
        code = """
            import hashlib
            rng = np.random.default_rng(0)
            for dtype in ("float32", "float64"):
                a = nd.array(rng.standard_normal((701, 1003)), dtype=dtype)
                v = a.reshape(-1)
                for result in (
                    a.sum(), a.sum(0), a.sum(1), v.reshape(-1, 17).mean(0), (a * a + 1).sum(),
                    a.norm(), a.var(), a.softmax(axis=0), v.cumsum(), nd.dot(v, v),
                    nd.dot(a, a.T), nd.dot(a, a[0]), nd.dot(a.T[0], a), nd.dot(a[:3], a[:5].T),
                ):
                    print(hashlib.sha256(result.asnumpy().tobytes()).hexdigest())
        """
        first, *others = (run(code, NDWEAVE_NUM_THREADS=n).stdout.split() for n in "1238")
        assert len(set(first)) == 28
        assert others == [first] * 3

    def test_the_serial_engine_gives_the_same_bits_without_fusing(self):
        code = """
            import hashlib
            rng = np.random.default_rng(0)
            for dtype in ("float16", "bfloat16", "float32", "float64"):
                a, b = (nd.array(rng.uniform(0.1, 2, (70, 301)), dtype=dtype) for _ in "ab")
                c = nd.tanh(a * b + a) / nd.exp(b - a) + nd.log(a) ** 2 + nd.sin(b)
                c[1:] -= c[:-1] * a[0]
                print(hashlib.sha256(c.asnumpy().tobytes()).hexdigest())
        """
        serial = run(code, NDWEAVE_ENGINE="serial", NDWEAVE_TRACE="1")
        default = run(code, NDWEAVE_TRACE="1")
        assert serial.stdout == default.stdout
        assert "ndweave: tanh over" in serial.stderr
        assert " + " not in serial.stderr
        assert " + tanh + " in default.stderr

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("NDWEAVE_NUM_THREADS", "0"),
            ("NDWEAVE_NUM_THREADS", "-1"),
            ("NDWEAVE_NUM_THREADS", "many"),
            ("NDWEAVE_NUM_THREADS", "99999999999999999999"),
            ("NDWEAVE_ENGINE", "naive"),
            ("NDWEAVE_TRACE", "loud"),
            ("NDWEAVE_SIMD", "mmx"),
            ("NDWEAVE_POOL", "off"),
        ],
    )
    def test_a_bad_value_is_ignored_with_one_warning(self, name, value):
        done = run("print(nd.ones(300_000).sum().item())", **{name: value})
        assert done.stdout == "300000.0\n"
        [warning] = done.stderr.splitlines()
        assert warning.startswith(f'ndweave: ignoring {name}="{value}"; expected ')

    def test_an_empty_value_means_the_default(self):
        names = ["NDWEAVE_NUM_THREADS", "NDWEAVE_ENGINE", "NDWEAVE_TRACE", "NDWEAVE_SIMD"]
        done = run("print(nd.ones(300_000).sum().item())", **dict.fromkeys(names, ""))
        assert (done.stdout, done.stderr) == ("300000.0\n", "")
