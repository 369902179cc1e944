"""A RecordIO writer to S3 or HDFS keeps a local copy, so that no ending loses its records."""

import contextlib
import gc
import multiprocessing
import os
import signal
import stat
import subprocess
import sys
import textwrap
import time

import pytest
import servers
from mock_s3 import MockS3, refusal
from ndweave.recordio import MXIndexedRecordIO, MXRecordIO
from support import HANG_SECONDS, failure

OLD, NEW = [b"old"] * 4, [b"new 0", b"new 1"]
ROOT = "s3://b"
START = """
import multiprocessing, os, sys
from ndweave.recordio import MXIndexedRecordIO
def start():
    global writer
    writer = MXIndexedRecordIO(f"{sys.argv[1]}/a.idx", f"{sys.argv[1]}/a.rec", "w")
    for key in range(2):
        writer.write_idx(key, b"new %d" % key)
"""
KILL = "start(); os.kill(os.getpid(), 9)"


@pytest.fixture(autouse=True)
def spools(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NDWEAVE_SPOOL_DIR", str(tmp_path / "spools"))
    return tmp_path / "spools"


def start(records, root=ROOT):
    writer = MXIndexedRecordIO(f"{root}/a.idx", f"{root}/a.rec", "w")
    for key, record in enumerate(records):
        writer.write_idx(key, record)
    return writer


def stored(stem=f"{ROOT}/a"):
    file = MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "r")
    return [file.read_idx(key) for key in file.keys]


def script(code, root=ROOT):
    with open("script.py", "w") as file:
        file.write(START + "if __name__ == '__main__':\n")
        file.write(textwrap.indent(textwrap.dedent(code), "    "))
    command = [sys.executable, "script.py", root]
    return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)


def assert_kept_and_named(spools, message):
    [folder] = spools.iterdir()
    assert str(folder / "data.rec") in str(message)
    assert stored(folder / "data") == NEW


def test_a_killed_writer_loses_no_record_on_any_store(remote, spools):
    assert script(KILL, remote).returncode == -signal.SIGKILL
    error = failure(lambda: MXRecordIO(f"{remote}/a.rec", "r"))
    assert isinstance(error, FileNotFoundError)
    assert_kept_and_named(spools, error)
    start(OLD, remote).close()
    assert (stored(f"{remote}/a"), os.listdir(spools)) == (OLD, [])


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_the_parent_names_the_records_of_the_workers_that_its_pool_killed(s3, spools, method):
    done = script(f"with multiprocessing.get_context({method!r}).Pool(1) as it: it.apply(start)")
    assert (done.returncode, done.stderr.count("s3://b/a.rec was never closed")) == (0, 1)
    assert_kept_and_named(spools, done.stderr)


def test_and_of_a_pool_that_is_left_open(s3, spools):
    done = script("pool = multiprocessing.Pool(1); pool.apply(start)")
    assert_kept_and_named(spools, done.stderr)


def test_a_reader_of_the_old_file_is_told(s3, spools):
    start(OLD).close()
    script(KILL)
    told = script("print(list(MXIndexedRecordIO('s3://b/a.idx', 's3://b/a.rec', 'r')))")
    assert told.stdout == f"{OLD}\n"
    assert_kept_and_named(spools, told.stderr)


def test_a_program_that_fails_keeps_both_versions(s3, spools):
    start(OLD).close()
    old = dict(s3.objects)
    assert_kept_and_named(spools, script("start(); 1 / 0").stderr)
    assert s3.objects == old


def test_so_does_a_writer_that_a_handled_exception_cuts_off(s3, spools):
    def build():
        writer = start(NEW)
        raise KeyError(writer.tell())

    with pytest.warns(RuntimeWarning) as caught:
        with contextlib.suppress(KeyError):
            build()
        gc.collect()
    assert_kept_and_named(spools, caught[0].message)
    assert s3.objects == {}


@pytest.mark.parametrize("step", ["write", "close"])
def test_a_failed_upload_keeps_what_was_accepted(s3, spools, step):
    s3.answer = lambda _: refusal(403, "AccessDenied")
    with pytest.raises(PermissionError) as caught, start(NEW) as writer:
        if step == "write":
            # More than one part, so that the upload has to begin.
            writer.write_idx(2, bytes(33 << 20))
    assert_kept_and_named(spools, caught.value)


def test_so_does_an_interrupted_upload(s3, spools):
    def interrupt(*_):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        raise KeyboardInterrupt

    def answer(_):
        s3.answer = s3.serve
        os.kill(os.getpid(), signal.SIGUSR1)
        time.sleep(2)
        return refusal(503, "SlowDown")

    before = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt), start(NEW) as writer:
            s3.answer = answer
            writer.write_idx(2, bytes(33 << 20))
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert len(os.listdir(spools)) == 1


def test_local_records_with_a_remote_index_have_no_spool(s3, spools, tmp_path):
    with MXIndexedRecordIO("s3://b/a.idx", str(tmp_path / "a.rec"), "w") as writer:
        writer.write_idx(0, b"record")
        assert list(spools.glob("*")) == []


def test_a_spool_is_private_and_goes_with_a_with_block_that_fails(s3, spools):
    with contextlib.suppress(KeyError), start(NEW):
        [folder] = spools.iterdir()
        assert [stat.S_IMODE(it.stat().st_mode) for it in (spools, folder)] == [0o700] * 2
        raise KeyError
    assert (os.listdir(spools), s3.objects) == ([], {})


def test_a_writer_that_is_at_work_keeps_its_spool(s3, spools):
    first = start(NEW)
    start(OLD).close()
    assert len(os.listdir(spools)) == 1
    first.close()
    assert (stored(), os.listdir(spools)) == (NEW, [])


def test_a_forked_child_leaves_its_parents_spool_alone(s3, spools):
    script("""
        start()
        if os.fork() == 0:
            del writer
            sys.exit(0)
        os.wait()
        os._exit(0)
    """)
    assert_kept_and_named(spools, failure(stored))


def test_the_same_url_on_another_server_is_another_file(s3, spools, monkeypatch):
    script(KILL)
    with MockS3() as other, monkeypatch.context() as patch:
        for name, value in servers.s3_variables(other.server_port).items():
            patch.setenv(name, value)
        start(OLD).close()
    assert_kept_and_named(spools, failure(stored))


def test_the_upload_goes_on_with_a_warning_when_the_disk_is_full(s3, spools):
    done = script("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        start()
        writer.write_idx(2, bytes(9000))
        writer.write_idx(3, b"after")
    """)
    assert (done.returncode, "set NDWEAVE_SPOOL_DIR" in done.stderr) == (0, True)
    assert (stored(), os.listdir(spools)) == ([*NEW, bytes(9000), b"after"], [])


def test_and_when_the_folder_cannot_be_made(s3, spools):
    spools.write_text("a file")
    assert "no local copy of the records" in script("start()").stderr
    assert stored() == NEW
