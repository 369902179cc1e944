"""Copies, ordering between streams, memory, the cache of kernels, and what can go wrong."""

import ctypes.util
import itertools
import os
import pickle
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ndweave as mx
import numpy as np
from emulator import COMPILER, LIBRARIES
from harness import (
    GPU,
    IS_EMULATED,
    ROOT,
    Skipped,
    agree,
    assert_alike,
    check,
    count,
    draw,
    emulator,
    held,
    raises,
    run,
    second_gpu,
    wait_until,
    whole,
)
from ndweave import autograd, nd

# One that travels among the kernels, and one that has a stream of its own.
SIZES = [6, 100_000]


def place(name):
    return (
        second_gpu()
        if name == "second"
        else {"cpu": mx.cpu(), "pinned": mx.cpu_pinned(), "gpu": GPU}[name]
    )


@check(
    [
        (*pair, size)
        for pair in itertools.permutations(["cpu", "pinned", "gpu", "second"], 2)
        for size in SIZES
    ]
)
def copies_keep_program_order(rng, source, target, size):
    source, target, values = place(source), place(target), rng.uniform(1, 2, size).astype("float32")
    x, old = nd.array(values, source) * 2, nd.full(size, 7, target)
    seen = old * 2
    moved, part, wider = (
        x.as_in_context(target),
        nd.zeros(size + 2, target),
        nd.zeros(size, target, "float64"),
    )
    x.copyto(old), x.copyto(wider), x.copyto(part[1:-1])
    x[:] = 0
    assert (moved.context, old.context) == (target, target)
    for copy in (moved, old, wider, part[1:-1]):
        np.testing.assert_array_equal(copy.asnumpy(), values * 2)
    assert (seen.asnumpy() == 14).all() and part.asnumpy()[[0, -1]].tolist() == [0, 0]


@check()
def operands_on_two_devices_are_refused(rng):
    here, there = nd.ones((2, 2)), nd.ones((2, 2), GPU)
    for call in (nd.add, nd.dot, nd.take, lambda a, b: a.__iadd__(b)):
        for a, b in [(here, there), (there, here)]:
            with raises(r"cpu\(0\) and gpu\(0\)|gpu\(0\) and cpu\(0\)"):
                call(a, b)


@check([mx.cpu(), GPU])
def numbers_numpy_arrays_and_indices_join_their_array(rng, current):
    def program(x):
        row, chosen = np.arange(3, dtype="float32"), np.array([True, False, True])
        with current:
            x += row
            x[1], x[[0, 2]], x[nd.array([1]), 1:] = row, [7, 8, 9], nd.ones((1, 2), mx.cpu())
            x[:, 0] = nd.arange(3)
            results = [row - x, x @ row, nd.maximum(row, x), nd.where(x > 2, x, 0), nd.dot(x, row)]
            return [x, *results, x[chosen], x[nd.array([2, 0])], nd.array(x, x.context)]

    agree(program, nd.arange(9).reshape((3, 3)))


@check()
def new_arrays_follow_the_context(rng):
    with GPU:
        made = [nd.ones(2), nd.empty(2), nd.array([1, 2]), nd.arange(2), nd.zeros((0, 3))]
    assert {x.context for x in made} == {GPU}
    assert [x.asnumpy().size for x in made] == [2, 2, 2, 2, 0]
    assert repr(made[2]) == "\n[1. 2.]\n<NDArray 2 @gpu(0)>"


@check(["cpu", "second"])
def gradients_cross_devices(rng, other):
    x, other = nd.array([1, 2, 3], GPU), place(other)
    x.attach_grad()
    with autograd.record():
        there = nd.zeros(3, other)
        (x * x).copyto(there)
        total = (there * x.as_in_context(other)).as_in_context(GPU)
    total.backward()
    assert (x.grad.context, x.grad.tolist()) == (GPU, [3, 12, 27])


@check()
def saved_arrays_return_to_their_gpu(rng):
    arrays = {
        "small": draw(rng, (2, 3)).copyto(GPU),
        "large": draw(rng, 1_500_000).copyto(GPU),
        "host": nd.ones(2),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/arrays.params"
        nd.save(path, arrays)
        for loaded in (nd.load(path), pickle.loads(pickle.dumps(arrays))):
            for name, x in arrays.items():
                assert loaded[name].context == x.context
                assert_alike(loaded[name], x)
        code = "assert nd.load(sys.argv[1])['large'].context == mx.cpu()"
        run(code, path, CUDA_VISIBLE_DEVICES="")


@check()
def threads_share_a_device(rng):
    total = nd.zeros(20_000, GPU)

    def add(amount):
        for _ in range(20):
            total.__iadd__(nd.full(20_000, amount).copyto(GPU))
            nd.flush()
        return total.asnumpy().min() >= 20 * amount

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(add, [1, 2, 3]))
    assert (total.asnumpy() == 120).all()


@check()
def a_long_queue_keeps_its_order(rng):
    x = nd.zeros(3, GPU)
    for _ in range(1500):
        x += 1
        nd.flush()
    assert x.tolist() == [1500] * 3


@check()
def the_emulator_catches_a_missing_wait(rng):
    emulator()
    run("""
        x = nd.ones(8, GPU)
        x.wait_to_read()
        emulator().emulator_skip_waits(True)
        x += 1
        assert x.tolist() == [1] * 8, "this read should have overtaken the addition"
    """)


@check()
def the_host_cannot_touch_the_emulators_memory(rng):
    emulator()
    run("""
        nd.ones(1, GPU).wait_to_read()
        cuda, context, address = emulator(), ctypes.c_void_p(), ctypes.c_uint64()
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0), cuda.cuCtxSetCurrent(context)
        assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(8)) == 0
        libc = ctypes.CDLL(None)
        assert libc.write(os.pipe()[1], address, ctypes.c_size_t(8)) == -1
    """)


@check()
def the_cpu_copies_and_the_other_gpu_go_on_while_a_gpu_is_busy(rng):
    emulator(), GPU.empty_cache()
    x, finished = nd.ones(100_000, GPU), nd.full(100_000, 3, GPU)
    nd.waitall()
    with held(kernels=True):
        queued = count("queued")
        late = x * 2
        on_cpu, on_second = late.copyto(mx.cpu()), late.copyto(second_gpu())
        wait_until(lambda: count("queued") > queued)
        assert nd.dot(nd.ones((300, 300)), nd.ones((300, 300))).max().asscalar() == 300
        assert (nd.ones(9, second_gpu()) * 5).sum().asscalar() == 45
        uploaded = nd.full(300_000, 4).copyto(GPU)
        uploaded.wait_to_read()
        assert finished[:5].tolist() == [3] * 5
    assert [y.min().asscalar() for y in (on_cpu, on_second, uploaded)] == [2, 2, 4]


@check()
def kernels_go_on_while_copies_are_under_way(rng):
    x = nd.ones(100_000, GPU)
    nd.waitall()
    with held(copies=True):
        down, up = x.copyto(mx.cpu()), nd.full(100_000, 2).copyto(GPU)
        after_upload = up + x
        nd.flush()
        wait_until(lambda: count("held_copies") == 2)
        tripled, ran = x * 3, count("run")
        tripled.wait_to_read()
        assert count("run") == ran + 1
    assert [y.min().asscalar() for y in (down, after_upload, tripled)] == [1, 3, 3]


@check()
def a_wait_for_a_gpu_can_be_interrupted(rng):
    emulator()
    run("""
        import signal, threading
        (nd.ones(4, GPU) + 1).wait_to_read()
        with held(kernels=True), raises("", KeyboardInterrupt):
            x = nd.ones(4, GPU) + 1
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
            x.asnumpy()
        assert x.tolist() == [2] * 4
    """)


@check()
def a_loop_reuses_its_memory(rng):
    x = nd.ones(50_000, GPU)
    for turn in range(30):
        x = nd.cumsum(x) * 0 + 1
        x.wait_to_read()
        if turn == 2:
            allocations = count("allocations")
    assert count("allocations") == allocations


@check()
def pinned_arrays_are_pinned_once_a_gpu_is_in_use(rng):
    emulator()
    run("""
        nd.ones(1, GPU).wait_to_read()
        for _ in range(3):
            assert nd.empty(1 << 20, mx.cpu_pinned()).asnumpy().size == 1 << 20
        assert count("pinned") == 4 << 20
    """)


@check()
def the_pool_is_emptied_before_memory_runs_out(rng):
    emulator()
    code = """
        free = lambda: mx.context.gpu_memory_info(0)[0] >> 20
        megabytes = lambda size: nd.array(np.ones(size << 20, "uint8"), GPU, "uint8")
        assert mx.context.gpu_memory_info(0) == (16 << 20, 16 << 20)
        total = megabytes(10)[:99].sum()
        nd.flush()
        kept = megabytes(2)
        kept.wait_to_read(), total.wait_to_read()
        assert free() == 3
        megabytes(13).wait_to_read()
        with raises(r"cannot allocate 15728640 bytes on gpu\\(0\\)", MemoryError):
            megabytes(15).wait_to_read()
        assert (total.asscalar(), kept[-1].asscalar()) == (99, 1)
        del total, kept
        GPU.empty_cache()
        assert free() == 16
    """
    run(code, EMULATOR_MEMORY=str(16 << 20))


@check()
def running_out_of_memory_is_an_error(rng):
    _, total = mx.context.gpu_memory_info(0)
    with raises(r"cannot allocate \d+ bytes on gpu\(0\)", MemoryError):
        nd.ones(2 * total, GPU, "uint8").wait_to_read()
    assert [nd.ones(2, ctx).sum().asscalar() for ctx in (GPU, mx.cpu())] == [2, 2]


@check()
def a_device_number_out_of_range_is_an_error(rng):
    number = mx.context.num_gpus()
    for use in (
        nd.ones(1).copyto,
        mx.Context.empty_cache,
        lambda it: mx.context.gpu_memory_info(it.device_id),
    ):
        with raises(rf"gpu\({number}\) is not available: the last GPU .* gpu\({number - 1}\)"):
            use(mx.gpu(number))


def emulated_library(name):
    emulator()
    return Path(os.environ["LD_LIBRARY_PATH"], LIBRARIES[name][0])


def multiply_with(name, versions, refusal="", unversioned=None, driver=13, gpu=90, first=""):
    """A product, where the only copies of a library are these versions, and maybe a link to one.

    The code `first` runs before it, with the folder of those copies as `folder`.
    """
    original, file = emulated_library(name), f"lib{name}.so"
    if (
        ctypes.util.find_library(name) not in (None, original.name)
        or Path("/usr/local/cuda").exists()
    ):
        raise Skipped("this machine has the real one")
    with tempfile.TemporaryDirectory() as folder:
        for path in [Path(mx.__file__).parent, *map(emulated_library, LIBRARIES.keys() - {name})]:
            (Path(folder) / path.name).symlink_to(path)
        for version in versions:
            # The loader knows a library by the name inside it, too.
            contents = original.read_bytes().replace(
                f"{file}.12".encode(), f"{file}.{version:02}".encode()
            )
            Path(folder, f"{file}.{version}").write_bytes(contents)
        if unversioned:
            Path(folder, file).symlink_to(f"{file}.{unversioned}")
        code = """
            import sys, numpy, textwrap
            # Hides NVIDIA's packages.
            sys.path[:] = [sys.argv[1], *(it for it in sys.path if not it.endswith("-packages"))]
            from harness import *
            folder = Path(sys.argv[1])
            exec(textwrap.dedent(sys.argv[3]))
            with raises(sys.argv[2]) if sys.argv[2] else contextlib.nullcontext():
                assert nd.dot(nd.ones((2, 2), GPU), nd.ones((2, 2), GPU)).asnumpy().sum() == 8
            assert nd.dot(nd.ones((2, 2)), nd.ones((2, 2))).sum().asscalar() == 8
            print(Path("/proc/self/maps").read_text(), file=sys.stderr)
        """
        variables = dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "PYTHONPATH"], "")
        variables |= {"LD_LIBRARY_PATH": folder, "NDWEAVE_CACHE_DIR": folder}
        variables |= {"EMULATOR_DRIVER": str(driver), "EMULATOR_CAPABILITY": str(gpu)}
        mapped = run(code, folder, refusal, first, prelude=False, **variables)
        return set(re.findall(rf"{folder}/(\S*{file}\S*)", mapped))


@check(["cuda", "nvrtc", "cublas"])
def a_missing_library_is_an_error(rng, missing):
    advice = rf"lib{missing}.* not found.*ndweave\[cuda\]"
    multiply_with(missing, [], "no NVIDIA driver" if missing == "cuda" else advice)


@check(["nvrtc", "cublas"])
def a_library_must_suit_the_driver(rng, name):
    multiply_with(name, [13])
    multiply_with(name, [12, 13], driver=12)
    multiply_with(name, [12, 13], unversioned=13, driver=12)
    multiply_with(name, [11, 12], unversioned=11)
    multiply_with(name, [11], rf"not found; lib{name}.so is of CUDA 11", unversioned=11)
    multiply_with(name, [13], rf"driver of CUDA 12 \(lib{name}.so.12\) was not found", driver=12)


@check(["nvrtc", "cublas"])
def a_library_must_suit_the_gpu(rng, name):
    assert multiply_with(name, [12, 13], gpu=70) == {f"lib{name}.so.12"}
    multiply_with(name, [13], rf"compute capability 7.0 \(lib{name}.so.12\) was not found", gpu=70)


@check(["libcublas.so.12", "libcublasLt.so.12"])
def cublas_is_of_the_release_that_is_loaded_already(rng, loaded):
    first = f"""
        (folder / "torch").mkdir()
        for file in ("libcublas.so.12", "libcublasLt.so.12"):
            copy = (folder / "libcublas.so.12").read_bytes()
            (folder / "torch" / file).write_bytes(copy.replace(b"libcublas.so", b"libothers.so"))
        ctypes.CDLL(folder / "torch" / {loaded!r})
    """
    found = multiply_with("cublas", [12, 13], unversioned=12, first=first)
    assert found == {"torch/libcublas.so.12"}


@check()
def a_stub_does_not_hide_the_driver(rng):
    driver = emulated_library("cuda")
    with tempfile.TemporaryDirectory() as folder:
        # As the toolkit's does, this answers CUDA_ERROR_STUB_LIBRARY.
        stub = b'extern "C" int cuInit() { return 34; }'
        command = [COMPILER, "-shared", "-xc++", "-", "-o", f"{folder}/libcuda.so"]
        subprocess.run(command, input=stub, check=True)
        run("assert mx.context.num_gpus() == 2", LD_LIBRARY_PATH=f"{folder}:{driver.parent}")


@check()
def arguments_may_be_longer_than_a_launch_can_pass(rng):
    # Each operand varies along an axis of its own, so no axes merge and none shares its strides.
    rank = 21
    shapes = [tuple(2 if axis == own else 1 for axis in range(rank)) for own in range(rank)]
    before = count("spilled") if IS_EMULATED else None
    operands = [whole(rng, shape) for shape in shapes]
    agree(lambda *xs: sum(x.broadcast_to((2,) * rank) for x in xs), *operands)
    assert before is None or count("spilled") > before


@check()
def the_real_nvrtc_is_found_among_the_packages(rng):
    emulator()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "libcuda.so.1").symlink_to(emulated_library("cuda"))
        packages = os.environ["PYTHONPATH"].removeprefix(os.environ["LD_LIBRARY_PATH"])
        code = """
            # The emulator cannot load its code.
            with raises("cuModuleLoadData"):
                nd.ones(3, GPU).wait_to_read()
        """
        run(code, LD_LIBRARY_PATH=folder, NDWEAVE_CACHE_DIR=folder, PYTHONPATH=packages)
        (entry,) = Path(folder).glob("kernels/*")
        assert b"\0\x7fELF" in entry.read_bytes()


WIDE = {
    "elementwise": ["layouts(rng, 0)"] * 5
    + ["more_transposed_inputs_than_squares(rng, 5, 47, 17)"],
    "reductions": ["any_axes_and_layout(rng, 0)"] * 5 + ["row_by_row(rng, 'softmax', (2100, 32))"],
    "primitives": ["convolutions(rng, 0)", "pooling(rng, 0)", "gathers_and_scatters(rng, 0)"] * 3
    + ["sorting(rng, 3, 7000)", "running_sums_and_extremes(rng, 3, 7000)", "resampling(rng, 0)"],
}


@check(list(WIDE), share=0.2)
def indices_of_64_bits_give_the_same(rng, module):
    start = [f"from {module} import *", "rng = np.random.default_rng(0)"]
    run("\n".join(start + WIDE[module]), NDWEAVE_TEST_WIDE="1")


@check()
def a_forked_child_keeps_the_cpu(rng):
    run("""
        x, pinned = nd.ones(100_000, GPU) * 2, nd.ones(100_000, mx.cpu_pinned())
        copied = x.copyto(mx.cpu())
        if (child := os.fork()) == 0:
            download = lambda: x.copyto(copied.copy()).wait_to_read()
            for use in (x.asnumpy, x.exp, download, lambda: nd.ones(1, GPU)):
                with raises('forked.*"spawn"'):
                    use()
            del x
            assert mx.context.num_gpus() == 0 and (copied + pinned).max().asscalar() == 3
            nd.waitall()
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0 and (x + 1).max().asscalar() == 3
    """)


@check()
def a_child_may_use_a_gpu_that_its_parent_has_not(rng):
    run("""
        nd.ones(100_000).sum().wait_to_read()
        if (child := os.fork()) == 0:
            sys.exit(int(nd.ones(3, GPU).sum().asscalar()) - 3)
        assert os.waitpid(child, 0)[1] == 0
    """)


@check()
def a_process_may_end_with_work_under_way(rng):
    with tempfile.TemporaryDirectory() as folder:
        run("x = nd.ones(9, GPU).exp().copyto(mx.cpu())", NDWEAVE_CACHE_DIR=folder)


@check()
def kernels_on_disk_survive_other_processes_and_damage(rng):
    code = "assert (nd.arange(9, ctx=GPU) * 2).sort().sum().asscalar() == 72"
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: run(code, NDWEAVE_CACHE_DIR=folder), range(3)))
        entries = {path: path.read_bytes() for path in Path(folder).glob("kernels/*")}
        assert {path.suffix for path in entries} == {".kernel"}
        run(code, NDWEAVE_CACHE_DIR=folder, EMULATOR_NO_COMPILER="1")
        for nth, (path, entry) in enumerate(entries.items()):
            path.write_bytes([entry[:-9], entry[:-2] + b"??", b""][nth % 3])
        run(code, NDWEAVE_CACHE_DIR=folder)
        assert {path: path.stat().st_size for path in entries} == {
            path: len(it) for path, it in entries.items()
        }
        run(code, NDWEAVE_CACHE_DIR=f"{next(iter(entries))}/not a folder")


@check(["0", "1"])
def tf32_is_only_for_those_who_ask(rng, asked):
    emulator()
    code = """
        nd.dot(nd.ones((2, 2), GPU), nd.ones((2, 2), GPU)).wait_to_read()
        assert count("tf32") == int(sys.argv[1])
    """
    run(code, asked, NDWEAVE_TF32=asked)


@check()
def going_through_the_host_warns_once(rng):
    output = run("""
        boxes = nd.array([[0, 0.9, 0, 0, 1, 1], [0, 0.8, 0, 0, 1, 1]])
        for _ in range(2):
            agree(nd.contrib.box_nms, boxes)
            agree(lambda x: mx.image.imresize(x, 3, 2), nd.arange(48).reshape((4, 4, 3)))
    """)
    assert [output.count(f"{name}: there is no GPU kernel") for name in ("box_nms", "resize")] == [
        1,
        1,
    ]


@check([{"NDWEAVE_ENGINE": "serial"}, {"NDWEAVE_NUM_THREADS": "1"}, {"NDWEAVE_TRACE": "1"}])
def settings_change_no_result(rng, variables):
    code = """
        mx.profiler.set_state("run")
        agree(lambda x: nd.dot(x, x.T).sum(0) + 1, whole(np.random.default_rng(0), (150, 150)))
        assert "from the host to gpu(0)" in mx.profiler.dumps()
    """
    run(code, **variables)


@check()
def the_deadline_ends_a_run_and_fails_it(rng):
    emulator()
    command = [sys.executable, ROOT / "scripts" / "gpu-check", "--emulated", "--jobs=1"]
    done = subprocess.run([*command, "--deadline=2", "table"], capture_output=True, text=True)
    assert (done.returncode, "The deadline came" in done.stdout) == (1, True), done


@check()
def the_tour_runs(rng):
    run(
        f"import runpy; runpy.run_path({str(ROOT / 'examples' / 'tour.py')!r}, run_name='__main__')"
    )
