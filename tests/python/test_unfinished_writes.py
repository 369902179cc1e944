"""What is left when a writer is never closed, a save fails or the process is killed."""

import contextlib
import gc
import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import zipfile
from concurrent.futures import ThreadPoolExecutor

import ndweave as mx
import numpy as np
import pytest
from ndweave import _stores, nd
from ndweave.recordio import MXIndexedRecordIO, MXRecordIO
from support import HANG_SECONDS, PRELUDE, failure, run

PATHS = "a.idx", "a.rec"
OLD, NEW = [b"old"] * 4, [b"new 0", b"new 1"]
START = """
from ndweave.recordio import *
def start():
    writer = MXIndexedRecordIO("a.idx", "a.rec", "w")
    for key in range(2):
        writer.write_idx(key, b"new %d" % key)
    return writer
def keep():
    global writer
    writer = start()
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(records):
    writer = MXIndexedRecordIO(*PATHS, "w")
    for key, record in enumerate(records):
        writer.write_idx(key, record)
    return writer


def stored(suffix=""):
    file = MXIndexedRecordIO(*(path + suffix for path in PATHS), "r")
    return [file.read_idx(key) for key in file.keys]


def assert_only(records):
    assert (stored(), sorted(os.listdir())) == (records, list(PATHS))


def assert_both_versions_are_kept():
    assert stored(".partial") == NEW
    for path in PATHS:
        os.remove(f"{path}.partial")
    assert_only(OLD)


def script(code, *options):
    command = [sys.executable, *options, "-c", PRELUDE + START + textwrap.dedent(code)]
    return subprocess.run(command, input="", capture_output=True, text=True, timeout=HANG_SECONDS)


def in_a_pool(method):
    return f"""
        import multiprocessing
        pool = multiprocessing.get_context({method!r}).Pool(1)
        pool.apply(exec, ({START + "keep()"!r} + "; import sys; sys.kept = writer", {{}}))
        pool.close()
        pool.join()
    """


DAEMON = """
    import threading
    threading.Thread(target=lambda: threading.Event().wait(), daemon=True).start()
    keep()
"""
SUCCESSES = {
    "beside a daemon thread": DAEMON,
    "sys.exit(0)": "def main():\n    writer = start()\n    sys.exit(0)\nmain()",
    "a stored exception": """
        def main():
            writer = start()
            try:
                1 / 0
            except ZeroDivisionError as error:
                sys.kept = error
        main()
    """,
    "a stored exception and sys.exit(0)": """
        try:
            import absent
        except ImportError as error:
            kept = error
        keep()
        sys.exit(0)
    """,
    "a worker's sys.exit(0)": """
        import multiprocessing
        multiprocessing.get_context("fork").Process(target=lambda: (keep(), sys.exit(0))).start()
    """,
    "a later exit function": "import atexit; keep(); atexit.register(writer.tell)",
    **{f"a {it} worker": in_a_pool(it) for it in multiprocessing.get_all_start_methods()},
}
FAILURES = {
    "an exception": "keep(); 1 / 0",
    "sys.exit(1)": "keep(); sys.exit(1)",
    "sys.exit(1) in a function": "def main():\n    writer = start()\n    sys.exit(1)\nmain()",
    "a worker's exception": """
        import multiprocessing
        multiprocessing.get_context("fork").Process(target=lambda: (keep(), 1 / 0)).start()
    """,
}
KILLS = {"os._exit": "keep(); os._exit(0)", "SIGTERM": "keep(); os.kill(os.getpid(), 15)"}


@pytest.mark.parametrize("code", SUCCESSES.values(), ids=SUCCESSES)
def test_a_program_that_succeeds_finishes_its_open_writers(code):
    start(OLD).close()
    done = script(code)
    assert (done.returncode, done.stderr) == (0, "")
    assert_only(NEW)


def test_an_open_writer_is_finished_on_any_store(remote):
    run(f"writer = mx.recordio.MXRecordIO('{remote}/a.rec', 'w'); writer.write(b'at exit')")
    assert list(MXRecordIO(f"{remote}/a.rec", "r")) == [b"at exit"]


def test_a_writer_that_cannot_be_finished_fails_the_program():
    start(OLD).close()
    done = script("keep(); os.remove('a.rec.partial')")
    assert (done.returncode, "a.rec: " in done.stderr) == (1, True)


@pytest.mark.parametrize("code", FAILURES.values(), ids=FAILURES)
def test_a_program_that_fails_replaces_nothing(code):
    start(OLD).close()
    assert "a.rec.partial" in script(code).stderr
    assert_both_versions_are_kept()


def test_nor_does_an_interactive_session_after_an_exception():
    start(OLD).close()
    assert script("keep(); 1 / 0", "-i").returncode == 0
    assert_both_versions_are_kept()


def test_nor_does_a_program_that_stores_the_exception_and_then_succeeds():
    start(OLD).close()
    code = """
        def main():
            writer = start()
            1 / 0
        try:
            main()
        except ZeroDivisionError as error:
            sys.kept = error
    """
    assert script(code).returncode == 0
    assert_both_versions_are_kept()


@pytest.mark.parametrize("code", KILLS.values(), ids=KILLS)
def test_a_killed_writer_loses_no_record(code):
    script(code)
    assert_only(NEW)
    start(OLD).close()
    script(code)
    assert "a writer of a.rec was never closed" in script("MXRecordIO('a.rec', 'r')").stderr
    assert stored(".partial") == NEW
    start(OLD[:1]).close()
    assert_only(OLD[:1])


def build(should_fail):
    writer = start(NEW)
    if should_fail:
        raise ZeroDivisionError(writer.tell())


def suppressed():
    with contextlib.suppress(ZeroDivisionError):
        build(True)


def kept_in_a_cycle():
    try:
        build(True)
    except ZeroDivisionError as error:
        error.itself = error


def kept_by_a_future():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(build, True)


@pytest.mark.parametrize("fail", [suppressed, kept_in_a_cycle, kept_by_a_future])
def test_a_writer_that_a_handled_exception_cuts_off_replaces_nothing(fail):
    start(OLD).close()
    with pytest.warns(RuntimeWarning, match=r"the records so far are in .*a\.rec\.partial"):
        fail()
        gc.collect()
    assert_both_versions_are_kept()


def test_a_writer_is_finished_as_its_function_returns_even_inside_a_handler():
    start(OLD).close()
    try:
        raise KeyError
    except KeyError:
        build(False)
        assert_only(NEW)


def test_a_with_block_that_fails_leaves_no_file():
    with contextlib.suppress(KeyError), start(NEW):
        raise KeyError
    assert os.listdir() == []


def test_two_writers_of_one_file_do_not_mix():
    start(OLD).close()
    first, second = start(NEW), start(OLD[:1])
    assert stored() == OLD
    first.close()
    assert stored() == NEW
    second.close()
    assert_only(OLD[:1])


def test_an_index_is_never_read_with_another_version_of_its_records():
    start(OLD).close()
    writer = start(NEW)
    # The commit then stops at the renaming of the index, as it would at a kill just before that.
    os.remove("a.idx.partial")
    assert isinstance(failure(writer.close), FileNotFoundError)
    assert list(MXRecordIO("a.rec", "r")) == NEW
    assert "a.idx: a save stopped" in str(failure(stored))


def test_an_old_index_keeps_new_records_from_being_written_in_place():
    start(OLD).close()
    os.remove("a.rec")
    assert script("keep(); os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    assert isinstance(failure(stored), FileNotFoundError)


def with_a_full_disk(code):
    """Runs `code` while no file may pass 5,000 bytes. It must fail for that."""
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))\n"
    assert "File too large" in script(limit + textwrap.dedent(code)).stderr


def test_a_checkpoint_whose_symbol_cannot_be_saved_keeps_the_old_pair():
    mx.model.save_checkpoint("net", 0, mx.sym.var("w") * 2, {"w": nd.ones(1)}, {})
    with_a_full_disk("""
        symbol = mx.sym.var("w", attr={"note": "x" * 9000})
        mx.model.save_checkpoint("net", 0, symbol, {"w": nd.zeros(1)}, {})
    """)
    assert mx.Predictor("net")().item() == 2


def test_a_checkpoint_replaces_another_models_on_any_store(remote):
    mx.model.save_checkpoint(f"{remote}/net", 0, mx.sym.var("w") * 2, {"w": nd.ones(1)}, {})
    mx.model.save_checkpoint(f"{remote}/net", 0, mx.sym.var("w") * 3, {"w": nd.ones(1) * 5}, {})
    assert mx.Predictor(f"{remote}/net")().item() == 15


def test_a_checkpoint_leaves_an_unchanged_symbol_alone():
    symbol = mx.sym.var("w") * 2
    mx.model.save_checkpoint("net", 0, symbol, {"w": nd.ones(1)}, {})
    before = os.stat("net-symbol.json")
    mx.model.save_checkpoint("net", 1, symbol, {"w": nd.zeros(1)}, {})
    assert os.path.samestat(before, os.stat("net-symbol.json"))


OPTIMISING = """
class Optimiser:
    def create_state(self, index, weight):
        return nd.ones(10_000)
    def update(self, *_):
        pass
kv = mx.kv.create()
kv.init(0, nd.ones(1))
kv.set_optimizer(Optimiser())
kv.push(0, nd.ones(1))
"""
PROFILING = """
mx.profiler.set_state("run")
for _ in range(200):
    (nd.ones(10_000) * 2).wait_to_read()
"""


@pytest.mark.parametrize(
    "code",
    [
        OPTIMISING + "kv.save_optimizer_states('file')",
        PROFILING + "mx.profiler.set_config(filename='file'); mx.profiler.dump()",
    ],
    ids=["states", "trace"],
)
def test_a_full_disk_leaves_the_old_file(code, tmp_path):
    (tmp_path / "file").write_text("old")
    with_a_full_disk(code)
    assert ((tmp_path / "file").read_text(), os.listdir()) == ("old", ["file"])


def test_states_and_traces_go_to_any_store(remote):
    code = f"""
kv.save_optimizer_states("{remote}/states")
kv.set_optimizer(Optimiser())
kv.load_optimizer_states("{remote}/states")
print(kv._updater.states[0].sum().item())
mx.profiler.set_config(filename="{remote}/trace")
mx.profiler.dump()
"""
    assert run(PROFILING + OPTIMISING + code).stdout == "10000.0\n"
    with _stores.reading(f"{remote}/trace") as file:
        assert len(json.load(file)["traceEvents"]) >= 200


def test_other_libraries_can_use_the_file_objects(remote):
    values = np.arange(3_000_000).reshape(1000, -1)
    for path in ("a.npz", f"{remote}/a.npz"):
        with _stores.writing(path) as file:
            np.savez(file, values=values, empty=values[:0])
        with contextlib.suppress(KeyError), _stores.writing(path) as file:
            with io.TextIOWrapper(file) as text:
                text.write("closed, but not committed")
            raise KeyError
        with _stores.reading(path) as file:
            assert zipfile.is_zipfile(file)
            file.seek(0)
            np.testing.assert_array_equal(np.load(file)["values"], values)
