import os
import signal
import subprocess
import textwrap
import zlib
from pathlib import Path

import ndweave as mx
import numpy as np
import pytest
import servers
from mock_s3 import MockS3

# ONNX Runtime reads this when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytest.register_assert_rewrite("support")
# A shell's background job ignores Ctrl-C, and so would the children that some tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so a test draws the same alone as in the suite."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def clean_slate():
    """Fails the test that leaves a failure unreported or a setting changed, not a later one."""
    yield
    was_on = mx.set_np_shape(False)
    mx.nd.waitall()
    assert not was_on
    assert mx.current_context() == mx.cpu()


@pytest.fixture(params=["by_default", "all_ours"])
def small_calls(request):
    """Runs a test again with no call left to NumPy for being small, so that it reaches our code."""
    limit = mx._core.np.set_small_call_limit(0)
    if request.param == "by_default":
        mx._core.np.set_small_call_limit(limit)
    yield
    mx._core.np.set_small_call_limit(limit)


@pytest.fixture
def ndweave(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = mx._core.run_command(list(map(str, arguments)))
        return status, "".join(capfd.readouterr())

    return call


def pytest_collection_modifyitems(items):
    """Marks the tests that start another program, so that they can be run just once."""
    for item in items:
        if {"start_store", "real_mxnet"} & set(item.fixturenames):
            item.add_marker("servers")


def services():
    if "NDWEAVE_SERVICES" not in os.environ:
        pytest.skip("needs scripts/test --services")
    return Path(os.environ["NDWEAVE_SERVICES"])


@pytest.fixture(scope="session")
def real_mxnet():
    """Runs code in MXNet 1.9.1, with `sys`, `np`, `mx` and `nd` imported, and gives its output."""
    python = services() / "mxnet" / "bin" / "python"
    prelude = "import sys\nimport numpy as np\nimport mxnet as mx\nfrom mxnet import nd\n"

    def run(code, *arguments):
        command = [python, "-I", "-c", prelude + textwrap.dedent(code), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session", autouse=True)
def no_cloud(tmp_path_factory):
    """Hides the user's own accounts and proxies from every test, and what they start."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "HADOOP_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        # Remote RecordIO writers keep their local copies here.
        patch.delenv("NDWEAVE_SPOOL_DIR", raising=False)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        # MPI keeps to shared memory and loopback.
        patch.setenv("UCX_TLS", "self,sm")
        patch.setenv("FI_TCP_IFACE", "lo")
        yield


@pytest.fixture(scope="session")
def start_store(tmp_path_factory):
    """Starts each kind of server at its first use, and stops them all at the end."""
    started = {}

    def start(kind):
        if kind not in started:
            needs = [] if kind == "moto" else [services()]
            started[kind] = getattr(servers, kind)(tmp_path_factory.mktemp(kind), *needs)
            started[kind].restart()
        return started[kind]

    yield start
    for store in started.values():
        store.stop()


@pytest.fixture(params=["moto", "seaweedfs", "hdfs"])
def store(request, start_store, monkeypatch):
    """A running `servers.Store`, with its variables set."""
    store = start_store(request.param)
    for name, value in store.variables.items():
        monkeypatch.setenv(name, value)
    return store


@pytest.fixture
def remote(request, store):
    """The URL of an empty folder in each store."""
    return f"{store.root}/{zlib.crc32(request.node.nodeid.encode()):08x}"


@pytest.fixture
def s3(monkeypatch):
    """A mock of S3 in this process, with the variables that lead to it."""
    with MockS3() as server:
        for name, value in servers.s3_variables(server.server_port).items():
            monkeypatch.setenv(name, value)
        yield server
