"""S3 and HDFS: moto always, and a real SeaweedFS and HDFS under `scripts/test --services`."""

import contextlib
import http.server
import io
import os
import signal
import ssl
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import servers
from ndweave import image, nd, recordio
from servers import BUCKET, HOST, KEY_ID, SECRET
from support import HANG_SECONDS, array, assert_same, failure, run, run_python


def on(*kinds):
    return pytest.mark.parametrize("store", kinds, indirect=True)


on_s3 = on("moto", "seaweedfs")
# Three parts of an upload, and three blocks in our HDFS.
LARGE = np.arange(5_000_000, dtype="int32")


def key(url):
    return url.removeprefix(f"s3://{BUCKET}/")


@pytest.fixture
def proxy(store, monkeypatch):
    with contextlib.closing(servers.Proxy(store.port)) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{proxy.port}")
        yield proxy


@pytest.mark.parametrize("format", ["params", "npz", "safetensors"])
def test_saving_replacing_listing_and_loading(remote, format):
    url = f"{remote}/é 100%+?#/a.{format}"
    nd.save(url, nd.zeros(1))
    nd.save(url, {"large": array(LARGE), "small": nd.arange(3)})
    assert [info.shape for info in nd.list_arrays(url)] == [LARGE.shape, (3,)]
    assert nd.load(url, only="small")["small"].tolist() == [0, 1, 2]
    assert_same(nd.load(url)["large"], LARGE)


def test_a_missing_file(remote):
    error = failure(lambda: nd.load(f"{remote}/absent"))
    assert isinstance(error, FileNotFoundError)
    assert f"{remote}/absent" in str(error)


def test_the_command_converts_to_a_store_and_back(remote, tmp_path):
    np.save(tmp_path / "a.npy", LARGE)
    run_python("-m", "ndweave", "convert", tmp_path / "a.npy", f"{remote}/a.params")
    run_python("-m", "ndweave", "convert", f"{remote}/a.params", tmp_path / "b.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), LARGE)


def test_forked_children_read_and_write_beside_their_parent(remote):
    code = """
        def work(n):
            for _ in range(5):
                nd.save(url := f"{sys.argv[1]}/{n}", nd.full(50_000, n))
                assert nd.load(url)[0].sum().item() == 50_000 * n
        work(1)
        for n in (2, 3):
            if os.fork() == 0:
                work(n)
                os._exit(0)
        work(4)
        print(os.wait()[1], os.wait()[1])
    """
    assert run(code, remote).stdout == "0 0\n"


def open_uploads(store, url):
    answer = servers.s3_client(store.port).list_multipart_uploads(Bucket=BUCKET)
    return [upload for upload in answer.get("Uploads", []) if upload["Key"] == key(url)]


def is_uploading(store, url):
    if url.startswith("s3"):
        return bool(open_uploads(store, url))
    draft = url.removeprefix(store.root).rpartition("/")[0] + "/.ndweave-"
    log = store.servers[0].log.read_text().splitlines()
    # One block of the old file, and two of the new.
    return sum("allocate blk_" in line and draft in line for line in log) >= 3


@contextlib.contextmanager
def saving_without_end(store, url):
    """A process that has sent some of a file, and has far too much left to finish soon."""
    code = f"from ndweave import nd; nd.save({url!r}, [nd.ones(10**7)] * 100)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as child:
        try:
            while not is_uploading(store, url):
                assert child.poll() is None, child.stderr.read()
                time.sleep(0.02)
            yield child
        finally:
            child.kill()


@on("seaweedfs", "hdfs")
def test_a_server_killed_in_mid_save(store, remote, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    nd.save(url := f"{remote}/a", nd.arange(3))
    with saving_without_end(store, url) as process:
        store.servers[-1].kill()
        error = process.communicate(timeout=HANG_SECONDS)[1]
    store.restart()
    assert f"_OSError: save: {url}: " in error
    assert nd.load(url)[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_a_client_stopped_in_mid_save(store, remote, how):
    nd.save(url := f"{remote}/a", nd.arange(3))
    with saving_without_end(store, url) as process:
        process.send_signal(how)
        error = process.communicate(timeout=HANG_SECONDS)[1]
    assert nd.load(url)[0].tolist() == [0, 1, 2]
    if how == signal.SIGINT:
        assert error.endswith("KeyboardInterrupt\n")
        assert url.startswith("hdfs") or not open_uploads(store, url)


@on_s3
def test_amazons_client_agrees_and_sees_the_parts(store, remote):
    client = servers.s3_client(store.port)
    nd.save(url := f"{remote}/é +%20.npy", array(LARGE))
    got = client.get_object(Bucket=BUCKET, Key=key(url))
    assert got["ETag"].endswith('-3"')
    np.testing.assert_array_equal(np.load(io.BytesIO(got["Body"].read())), LARGE)
    client.put_object(Bucket=BUCKET, Key=key(url), Body=b"")
    assert "the file is empty" in str(failure(lambda: nd.load(url)))
    assert "no such bucket" in str(failure(lambda: nd.load("s3://absent/a")))


@on_s3
@pytest.mark.parametrize("format", ["params", "npz", "safetensors"])
def test_picking_reads_only_ranges(remote, proxy, format):
    nd.save(url := f"{remote}/a.{format}", [array(LARGE), nd.arange(3), array(LARGE)])
    assert nd.load(url, only=1)[0].tolist() == [0, 1, 2]
    assert proxy.bytes["down"] < 1_000_000


@on_s3
@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_dropped_connection_is_tried_again(remote, proxy, direction):
    cuts = [12_000_000, 1_000_000]
    proxy.should_cut = lambda way: (
        way == direction and cuts and proxy.bytes[way] > cuts[-1] and cuts.pop()
    )
    nd.save(url := f"{remote}/a", array(LARGE))
    assert_same(nd.load(url)[0], LARGE)
    assert cuts == []


@on_s3
def test_a_line_that_stays_down_leaves_the_old_object(remote, proxy, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    nd.save(url := f"{remote}/a", nd.arange(3))
    proxy.should_cut = lambda way: proxy.bytes["up"] > 12_000_000
    assert isinstance(failure(lambda: nd.save(url, array(LARGE))), OSError)
    proxy.should_cut = lambda way: False
    assert nd.load(url)[0].tolist() == [0, 1, 2]


@on_s3
def test_an_object_replaced_in_mid_read_is_not_mixed_with_the_new_one(store, remote, proxy):
    nd.save(url := f"{remote}/a.npy", array(LARGE))
    np.save(other := io.BytesIO(), -LARGE)
    client, bodies = servers.s3_client(store.port), [other.getvalue()]

    def replace_once(way):
        if bodies and proxy.bytes["down"] > 30_000:
            client.put_object(Bucket=BUCKET, Key=key(url), Body=bodies.pop())

    proxy.should_cut = replace_once
    assert "replaced while it was being read" in str(failure(lambda: nd.load(url)))


@on("seaweedfs")
@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key(remote, monkeypatch, name):
    nd.save(url := f"{remote}/a", nd.ones(1))
    monkeypatch.setenv(name, "WRONGVALUE")
    for error in (failure(lambda: nd.load(url)), failure(lambda: nd.save(url, nd.ones(2)))):
        assert isinstance(error, PermissionError)
        assert not any(text in str(error) for text in (KEY_ID, SECRET, "WRONGVALUE"))


@on_s3
def test_the_shared_files_and_profiles(store, remote, tmp_path, monkeypatch):
    (tmp_path / "credentials").write_text(
        "\ufeff[default]\r\naws_access_key_id=other\r\naws_secret_access_key=other\r\n# Work\r\n"
        f"[Work]\r\naws_access_key_id = {KEY_ID}\r\nAWS_SECRET_ACCESS_KEY = {SECRET}\r\n",
        encoding="utf-8",
    )
    (tmp_path / "config").write_text("[profile Work]\nregion = eu-west-1\ns3 =\n  a = b\n")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "Work")
    nd.save(f"{remote}/a", nd.ones(1))
    assert nd.load(f"{remote}/a")[0].item() == 1
    monkeypatch.setenv("AWS_PROFILE", "Play")
    assert 'the profile "Play"' in str(failure(lambda: nd.load(f"{remote}/a")))


@on("hdfs")
def test_the_default_file_system_directories_and_permissions(store, remote, monkeypatch):
    nd.save(f"{remote}/a", nd.ones(1))
    assert nd.load(f"{remote}/a".replace(store.root, "hdfs://"))[0].item() == 1
    for call in (lambda: nd.load(remote), lambda: nd.save(remote, nd.ones(1))):
        assert "is a directory" in str(failure(call))
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    assert isinstance(failure(lambda: nd.save(f"{remote}/a", nd.zeros(1))), PermissionError)


@on("hdfs")
@pytest.mark.parametrize(
    ("site", "is_private"),
    [
        ("", False),
        ("<property><name>fs.permissions.umask-mode</name><value>077</value></property>", True),
        ('<i:include xmlns:i="http://www.w3.org/2001/XInclude" href="more.xml"/>', True),
    ],
    ids=["by default", "octal", "symbolic and included"],
)
def test_a_new_file_has_the_clusters_umask(remote, tmp_path, monkeypatch, site, is_private):
    symbolic = '<property name="fs.permissions.umask-mode" value="u=rwx,g=,o="/>'
    for name, text in (("core-site.xml", site), ("more.xml", symbolic)):
        (tmp_path / name).write_text(f"<configuration>{text}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    nd.save(url := f"{remote}/a", nd.ones(1))
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    if is_private:
        assert isinstance(failure(lambda: nd.load(url)), PermissionError)
    else:
        assert nd.load(url)[0].item() == 1


def test_hdfs_with_no_configuration():
    assert "HADOOP_CONF_DIR" in str(failure(lambda: nd.load("hdfs:///a")))


@pytest.fixture
def refuser(request, tmp_path, monkeypatch):
    """A server that refuses everything and quotes the request, as S3 does. Gives the requests.

    It stands in for the instance metadata service too, so that no fault could reach a real one.
    """
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers)
            body = f"<Error><Code>AccessDenied</Code><Text>{self.headers}</Text></Error>".encode()
            self.send_response(403)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_HEAD = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with http.server.HTTPServer((HOST, 0), Handler) as server:
        for name, value in servers.s3_variables(server.server_port).items():
            monkeypatch.setenv(name, value)
        if getattr(request, "param", None) == "https":
            import trustme

            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.cert_pem.write_to_path(tmp_path / "authority.pem")
            authority.issue_cert(HOST).configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://{HOST}:{server.server_port}")
        monkeypatch.setenv("AWS_METADATA_ENDPOINT", os.environ["AWS_ENDPOINT_URL"])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        server.shutdown()


def test_a_refusal_is_reported_without_the_credentials_that_it_quotes(refuser, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy-token")
    assert str(failure(lambda: nd.load("s3://b/k"))) == (
        "load: s3://b/k: access was refused: the server says AccessDenied; "
        "check the AWS credentials"
    )
    assert refuser[-1]["x-amz-security-token"] == "dummy-token"


@pytest.mark.parametrize("refuser", ["https"], indirect=True)
def test_a_certificate_is_checked_against_the_bundle(refuser, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    assert "certificate" in str(failure(lambda: nd.load("s3://b/k")))
    assert refuser == []
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    assert "AccessDenied" in str(failure(lambda: nd.load("s3://b/k")))


def test_with_no_credentials_nothing_is_sent_unless_that_is_asked_for(refuser, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
        monkeypatch.delenv(name)
    for call in (lambda: nd.load("s3://b/k"), lambda: nd.save("s3://b/k", nd.ones(1))):
        assert "no S3 credentials are configured" in str(failure(call))
    assert refuser == []
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    assert "AccessDenied" in str(failure(lambda: nd.load("s3://b/k")))
    assert [request["Authorization"] for request in refuser] == [None, None]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_ACCESS_KEY_ID", "hunter2\nx"),
        ("AWS_SECRET_ACCESS_KEY", ""),
        ("AWS_ENDPOINT_URL", f"http://me:hunter2@{HOST}:1"),
        ("AWS_ENDPOINT_URL", f"{HOST}:1"),
    ],
)
def test_a_malformed_setting_is_named_and_not_shown(refuser, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    message = str(failure(lambda: nd.load("s3://b/k")))
    assert (name in message, "hunter2" in message, refuser) == (True, False, [])


@pytest.mark.parametrize("url", ["s3://b/k", f"hdfs://{HOST}:{{}}/a"])
def test_waiting_on_a_silent_server_lets_threads_run_and_heeds_ctrl_c(url):
    code = """
        import signal, socket, threading
        silent = socket.create_server((sys.argv[2], int(sys.argv[3])))
        def interrupt(kept=[]):
            kept.append(silent.accept())
            signal.raise_signal(signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            nd.load(sys.argv[1])
        except KeyboardInterrupt:
            print("interrupted")
    """
    [port] = servers.free_ports(1)
    done = run(code, url.format(port), HOST, port, **servers.s3_variables(port))
    assert done.stdout == "interrupted\n"


def test_recordio_and_images(remote):
    paths, pixels = (f"{remote}/data.idx", f"{remote}/data.rec"), np.uint8([[1, 2, 3]])
    with recordio.MXIndexedRecordIO(*paths, "w") as file:
        file.write_idx(4, LARGE.tobytes())
        file.write_idx(5, recordio.pack_img((0, 1, 2, 3), pixels, img_fmt=".png"))
    file = recordio.MXIndexedRecordIO(*paths, "r")
    assert recordio.unpack_img(file.read_idx(5))[1].tolist() == pixels.tolist()
    assert file.read_idx(4) == LARGE.tobytes()
    with pytest.raises(ValueError, match="image but a RecordIO file"):
        image.imread(paths[1])
