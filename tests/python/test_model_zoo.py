"""Gluon's model zoo against answers recorded from MXNet, its store, and its export to ONNX."""

import functools
import hashlib
import http.server
import os
import pickle
import threading
import zipfile

import ndweave as mx
import numpy as np
import pytest
import zoo_cases
from ndweave import nd
from ndweave.gluon.model_zoo import model_store, vision
from onnx_support import assert_agrees
from support import ROOT
from training_cases import answers

RECORDED = answers("zoo")


@pytest.mark.parametrize("name", RECORDED)
def test_names_shapes_and_nodes_are_mxnets(name):
    want = {key: it for key, it in RECORDED[name].items() if key != "scores"}
    assert zoo_cases.structure(mx, name) == want


@pytest.mark.parametrize("name", zoo_cases.FAMILIES)
def test_scores_are_mxnets(name):
    scores = zoo_cases.with_weights(mx, name)(nd.array(zoo_cases.images(name))).asnumpy()[0]
    want = np.array(RECORDED[name]["scores"])
    np.testing.assert_allclose(scores, want, atol=1e-4 * abs(want).max())


@pytest.mark.parametrize("name", ["mobilenetv2_0.25", "resnet18_v1", "resnet18_v2"])
def test_models_take_np_arrays_and_can_be_hybridized(name):
    net, images = zoo_cases.with_weights(mx, name), zoo_cases.images(name)
    in_np = net(mx.np.array(images))
    net.hybridize()
    assert type(in_np) is mx.np.ndarray
    np.testing.assert_allclose(net(nd.array(images)).asnumpy(), in_np.asnumpy(), 1e-4, 1e-4)


# The smallest three always run, and all of them if NDWEAVE_WHOLE_ZOO is set.
SMALLEST = ["mobilenet0.25", "mobilenetv2_0.25", "squeezenet1.1"]


@pytest.mark.parametrize("name", zoo_cases.FAMILIES if os.getenv("NDWEAVE_WHOLE_ZOO") else SMALLEST)
def test_export_to_onnx(name, tmp_path):
    net, images = zoo_cases.with_weights(mx, name), zoo_cases.images(name)
    net.hybridize()
    net(nd.array(images))
    net.export(prefix := str(tmp_path / "net"))
    files, path = (f"{prefix}-symbol.json", f"{prefix}-0000.params"), tmp_path / "net.onnx"
    mx.onnx.export_model(*files, [images.shape], np.float32, path)
    for batch in (1, 2):
        assert_agrees(path, mx.Predictor(prefix), {"data": zoo_cases.images(name, batch)})


def test_files_pass_to_and_from_mxnet(real_mxnet, tmp_path):
    name = "mobilenetv2_0.25"
    zoo_cases.with_weights(mx, name).save_parameters(tmp_path / "ours.params")
    code = """
        sys.path.insert(0, sys.argv[1])
        import zoo_cases
        net = mx.gluon.model_zoo.vision.get_model(sys.argv[3], classes=6)
        net.load_parameters(sys.argv[2] + "/ours.params")
        print(*net(nd.array(zoo_cases.images(sys.argv[3]))).asnumpy()[0])
        net.save_parameters(sys.argv[2] + "/theirs.params")
    """
    theirs = real_mxnet(code, ROOT / "tests" / "python", tmp_path, name).split()
    net = vision.get_model(name, classes=6)
    net.load_parameters(tmp_path / "theirs.params")
    for scores in np.float32(theirs), net(nd.array(zoo_cases.images(name))).asnumpy()[0]:
        np.testing.assert_allclose(scores, RECORDED[name]["scores"], 1e-4, 1e-4)


def test_the_functions_and_their_errors():
    assert type(vision.get_model("ResNet18_v2")) is vision.ResNetV2
    assert pickle.loads(pickle.dumps(vision.mobilenet_v2_0_5)) is vision.mobilenet_v2_0_5
    assert len(vision.vgg11_bn().features) > len(vision.vgg11().features)
    for call, message in [
        (lambda: vision.get_model("resnet19"), "resnet18_v1, resnet18_v2"),
        (lambda: vision.get_resnet(3, 18), r"`version` must be one of \[1, 2\], not 3"),
        (lambda: vision.get_vgg(12), "`num_layers` must be one of"),
        (lambda: vision.ResNetV1(vision.BasicBlockV1, [1], [4]), "an entry for the stem"),
        (lambda: vision.get_mobilenet(0.3, pretrained=True), "no trained parameters"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A store on loopback with one small model. Gives that model and the path of its archive."""
    (folder := tmp_path / "site" / "gluon" / "models").mkdir(parents=True)
    net = zoo_cases.with_weights(mx, "mobilenet0.25")
    net.save_parameters(tmp_path / "saved")
    sha1 = hashlib.sha1((tmp_path / "saved").read_bytes()).hexdigest()
    monkeypatch.setitem(model_store._model_sha1, "mobilenet0.25", sha1)
    with zipfile.ZipFile(path := folder / f"mobilenet0.25-{sha1[:8]}.zip", "w") as archive:
        archive.write(tmp_path / "saved", f"{path.stem}.params")
        archive.writestr("other.params", "not wanted")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MXNET_GLUON_REPO", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MXNET_HOME", str(tmp_path / "home"))
        yield net, path
        server.shutdown()


def test_parameters_are_downloaded_once_and_again_if_damaged(published, tmp_path):
    net, archive = published
    images, folder = nd.array(zoo_cases.images("mobilenet0.25")), tmp_path / "home" / "models"
    loaded = vision.mobilenet0_25(pretrained=True, classes=6)
    assert loaded(images).tolist() == net(images).tolist()
    [file] = folder.iterdir()
    file.write_bytes(b"damaged")
    assert model_store.get_model_file("mobilenet0.25") == str(file)
    archive.unlink()
    assert vision.get_model("mobilenet0.25", pretrained=True, root=folder, classes=6)
    (folder / "notes.txt").touch()
    model_store.purge()
    assert os.listdir(folder) == ["notes.txt"]


@pytest.mark.parametrize("fault", ["hash", "no item named", "not a zip file", "404"])
def test_a_bad_download_leaves_nothing(fault, published, tmp_path):
    _, path = published
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{path.stem}.params" if fault == "hash" else "other", "other bytes")
    if fault == "not a zip file":
        path.write_text("<html>")
    elif fault == "404":
        path.unlink()
    with pytest.raises(OSError, match=f"{fault}.*MXNET_GLUON_REPO"):
        model_store.get_model_file("mobilenet0.25", tmp_path / "models")
    assert os.listdir(tmp_path / "models") == []
