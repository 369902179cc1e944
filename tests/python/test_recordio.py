"""RecordIO files, their indexes and their headers."""

import gc
import multiprocessing
import os
import pickle
import struct
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import ndweave as mx
import numpy as np
import pytest
from ndweave.recordio import MXIndexedRecordIO, MXRecordIO, pack, pack_img, unpack, unpack_img
from pictures import assert_near, decoded, picture
from support import run

MAGIC = struct.pack("<I", 0xCED7230A)
RECORDS = [b"", b"a", MAGIC, b"abcd" + MAGIC * 2 + b"e", b"x" + MAGIC, bytes(range(256)) * 999]
HEADER = (0, 3.0, 7, 2**63)


@pytest.fixture
def paths(tmp_path):
    paths = tmp_path / "é.idx", tmp_path / "é.rec"
    with MXIndexedRecordIO(*paths, "w") as file:
        for key, record in enumerate(RECORDS):
            file.write_idx(key, record)
    return paths


def test_reading(paths):
    file = MXIndexedRecordIO(*paths, "r")
    assert (list(file), file.read()) == (RECORDS, None)
    assert [file.read_idx(key) for key in file.keys[::-1]] == RECORDS[::-1]
    file.seek(4)
    assert (file.tell(), file.read()) == (file.idx[4], RECORDS[4])
    file.reset()
    assert file.read() == RECORDS[0]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(file.read_idx, file.keys * 50)) == RECORDS * 50


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: "\ufeff" + text.replace("\n", "\n\ufeff", 1),
        lambda text: "\n" + text.replace("\n", " \n\t\n"),
        lambda text: text.replace("\t", "  ").rstrip(),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_an_index_as_other_programs_save_it(paths, change, encoding):
    want = MXIndexedRecordIO(*paths, "r").idx
    text = change(paths[0].read_text())
    mark = "" if encoding == "utf-8" or text.startswith("\ufeff") else "\ufeff"
    paths[0].write_bytes((mark + text).encode(encoding))
    assert MXIndexedRecordIO(*paths, "r").idx == want


def test_keys(paths):
    with MXIndexedRecordIO(*paths, "w", key_type=str) as file:
        file.write_idx("a é", b"1")
        with pytest.raises(ValueError, match="cannot be in an index"):
            file.write_idx("a\tb", b"2")
    file = MXIndexedRecordIO(*paths, "r", key_type=str)
    assert (file.keys, list(file)) == (["a é"], [b"1"])
    with pytest.raises(KeyError, match="'b' is not among the 1 keys"):
        file.read_idx("b")
    with pytest.raises(ValueError, match=r"idx: the key .* is no int; pass another `key_type`"):
        MXIndexedRecordIO(*paths, "r")


def test_bad_files(paths):
    index, records = paths
    with pytest.raises(ValueError, match="not an index but a RecordIO file"):
        MXIndexedRecordIO(records, index, "r")
    records.write_bytes(records.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"é\.rec: .*cut short.* byte 92"):
        list(MXRecordIO(records, "r"))
    index.write_text("0\t4\n1\t999999\n")
    with pytest.raises(ValueError, match=r"byte 4.*no record starts there"):
        MXIndexedRecordIO(*paths, "r").read_idx(0)
    with pytest.raises(ValueError, match="no record at byte 999999"):
        MXIndexedRecordIO(*paths, "r").read_idx(1)
    index.write_bytes("0\t0\ncafé\t8\n".encode("latin-1"))
    with pytest.raises(ValueError, match=r"é\.idx: line 2 is not text in UTF-8"):
        MXIndexedRecordIO(*paths, "r", key_type=str)
    index.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match=r"line 1 .*Git LFS pointer"):
        MXIndexedRecordIO(*paths, "r")
    with pytest.raises(ValueError, match="not a RecordIO file but a Git LFS pointer"):
        MXRecordIO(index, "r").read()


def test_misuse(paths):
    with pytest.raises(ValueError, match="'r' or 'w', not 'a'"):
        MXRecordIO(paths[1], "a")
    with MXRecordIO(paths[1], "r") as file, pytest.raises(ValueError, match="with 'r', not 'w'"):
        file.write(b"")
    with pytest.raises(ValueError, match="closed"):
        file.read()
    with MXRecordIO(paths[1], "w") as file, pytest.raises(TypeError, match="close it first"):
        pickle.dumps(file)


def test_the_old_file_stays_until_the_new_one_is_closed(paths):
    with pytest.raises(ZeroDivisionError), MXIndexedRecordIO(*paths, "w") as file:
        file.write_idx(0, bytes(1 << 20))
        file.write_idx(1 // 0, b"")
    assert list(MXIndexedRecordIO(*paths, "r")) == RECORDS
    MXRecordIO(paths[1], "w").write(b"collected")
    gc.collect()
    assert list(MXRecordIO(paths[1], "r")) == [b"collected"]
    run("file = mx.recordio.MXRecordIO(sys.argv[1], 'w'); file.write(b'at exit')", paths[1])
    assert list(MXRecordIO(paths[1], "r")) == [b"at exit"]


def test_a_spawned_worker(paths):
    file = MXIndexedRecordIO(*paths, "r")
    assert file.read() == RECORDS[0]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(file.read_idx, file.keys)) == RECORDS
    assert file.read() == RECORDS[1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker(tmp_path):
    code = """
        import os
        from ndweave.recordio import *
        os.chdir(sys.argv[1])
        pixels = np.arange(6, dtype="uint8").reshape(2, 3)
        with MXRecordIO("old.rec", "w") as file:
            for label in range(3):
                file.write(pack_img((0, label, 0, 0), pixels, img_fmt=".png"))
        reader, writer = MXRecordIO("old.rec", "r"), MXRecordIO("new.rec", "w")
        unpack_img(reader.read())
        writer.write(b"before")
        child = os.fork()
        rest = [(header.label, image.tolist()) for header, image in map(unpack_img, reader)]
        assert rest == [(1, pixels.tolist()), (2, pixels.tolist())]
        if child == 0:
            try:
                writer.write(b"child")
            except mx.MXNetError:
                sys.exit(0)
            sys.exit(1)
        assert os.waitpid(child, 0)[1] == 0
        writer.write(b"after")
        writer.close()
    """
    run(code, tmp_path)
    assert list(MXRecordIO(tmp_path / "new.rec", "r")) == [b"before", b"after"]


def test_headers():
    assert pack((9, *HEADER[1:]), b"x") == struct.pack("<IfQQ", *HEADER) + b"x"
    for label in ([1, 2.5], np.array([[1], [2.5]]), mx.nd.array([1, 2.5])):
        record = pack((0, label, 7, 8), b"x")
        assert record == struct.pack("<IfQQff", 2, 0, 7, 8, 1, 2.5) + b"x"
    header, contents = unpack(record)
    assert (header.flag, header.label.tolist(), header[2:], contents) == (2, [1, 2.5], (7, 8), b"x")
    for length in range(len(record) - 1):
        with pytest.raises(ValueError, match=f"ends at byte {length}"):
            unpack(record[:length])
    with pytest.raises(ValueError, match="ids from 0"):
        pack((0, 1, -1, 0), b"")


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_images_are_in_opencvs_order(channels):
    bgra = picture(channels=channels)
    pixels = bgra.squeeze()
    for image in (pixels, pixels.astype("uint16") * 201):
        header, back = unpack_img(pack_img(HEADER, image, 3, ".PNG"))
        assert header == HEADER
        assert_near(back, image)
    bgr = np.broadcast_to(bgra[..., :3], (*bgra.shape[:2], 3))
    for extension, levels in [(".png", 0), (".jpg", 25)]:
        record = pack_img(HEADER, pixels + 0.2, img_fmt=extension)
        assert_near(decoded(unpack(record)[1]), bgr[..., ::-1], levels)
        assert_near(unpack_img(record, 1)[1], bgr, levels)
        assert unpack_img(record, 0)[1].shape == bgra.shape[:2]
    assert len(pack_img(HEADER, pixels, 20)) < len(pack_img(HEADER, pixels))


def test_real_mxnet_reads_ours_and_writes_the_same_bytes(real_mxnet, paths, tmp_path):
    (tmp_path / "records.pkl").write_bytes(pickle.dumps(RECORDS))
    (tmp_path / "png").write_bytes(pack_img((0, [1, 2], 7, 8), picture(), img_fmt=".png"))
    np.save(tmp_path / "bgr.npy", picture())
    code = """
        import os, pickle
        os.chdir(sys.argv[1])
        records = pickle.load(open("records.pkl", "rb"))
        ours = mx.recordio.MXIndexedRecordIO(sys.argv[2], sys.argv[3], "r")
        assert [ours.read_idx(key) for key in ours.keys] == records
        theirs = mx.recordio.MXIndexedRecordIO("theirs.idx", "theirs.rec", "w")
        for key, record in enumerate(records):
            theirs.write_idx(key, record)
        theirs.close()
        packed = open("png", "rb").read()
        header, png = mx.recordio.unpack(packed)
        assert mx.recordio.pack((0, [1, 2], 7, 8), png) == packed
        assert (mx.image.imdecode(png, to_rgb=0).asnumpy() == np.load("bgr.npy")).all()
    """
    real_mxnet(code, tmp_path, *paths)
    theirs = tmp_path / "theirs.idx", tmp_path / "theirs.rec"
    assert [path.read_bytes() for path in theirs] == [path.read_bytes() for path in paths]
    file = MXIndexedRecordIO(*theirs, "r")
    assert [file.read_idx(key) for key in file.keys] == RECORDS
