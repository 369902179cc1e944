"""The iterators over files: random edits, damaged records, and text as people save it."""

import colorsys
import os
from pathlib import Path

import ndweave as mx
import numpy as np
import pytest
from data_cases import bmp, picture, write_records
from ndweave.recordio import MXIndexedRecordIO, MXRecordIO, pack, pack_img, unpack


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_copies(pixels, label=0, count=64):
    with MXRecordIO("a.rec", "w") as file:
        for key in range(count):
            file.write(pack((0, label, key, 0), bmp(pixels)))


def edited(pixels, size=None, **options):
    """64 augmented copies of one picture, with their channels last."""
    write_copies(pixels)
    batch = next(mx.io.ImageRecordIter("a.rec", (3, *(size or pixels.shape[:2])), 64, **options))
    return batch.data[0].asnumpy().transpose(0, 2, 3, 1)


def positions(height, width):
    """A picture whose red is its row and whose green is its column."""
    return np.stack([*np.mgrid[:height, :width], np.zeros((height, width))], -1).astype(np.uint8)


def test_random_crops_and_mirrors_reach_every_place():
    crops = edited(positions(5, 6), (4, 4), rand_crop=True, rand_mirror=True)
    corners = {(it[0, 0, 0], it[0, 0, 1], it[0, -1, 1]) for it in crops}
    straight = {(top, left, left + 3) for top in range(2) for left in range(3)}
    assert corners == straight | {(top, right, left) for top, left, right in straight}


def test_resized_crops_keep_to_their_ranges_of_area_and_aspect():
    ranges = {"min_random_area": 0.2, "max_random_area": 0.5, "max_aspect_ratio": 0.25}
    crops = edited(positions(90, 100), random_resized_crop=True, inter_method=0, **ranges)
    height, width = (np.ptp(crops[..., axis], axis=(1, 2)) + 1 for axis in (0, 1))
    areas, aspects = height * width / 9000, width / height
    assert 0.19 < areas.min() < 0.25 and 0.45 < areas.max() < 0.52
    assert 0.73 < aspects.min() < 0.85 and 1.2 < aspects.max() < 1.37


@pytest.mark.parametrize(
    ("option", "grey"),
    [
        ("brightness", lambda x: 0),
        ("contrast", lambda x: (x @ [0.299, 0.587, 0.114]).mean()),
        ("saturation", lambda x: x @ [[0.299], [0.587], [0.114]]),
        ("max_random_contrast", lambda x: 0),
    ],
)
def test_a_jitter_scales_the_distance_from_its_grey(option, grey):
    pixels = picture(0) // 4 + 90
    before, after = (
        pixels - np.float64(grey(pixels)),
        edited(pixels, **{option: 0.4}) - grey(pixels),
    )
    factors = (after * before).sum((1, 2, 3), keepdims=True) / (before**2).sum()
    assert 0.59 < factors.min() < 0.7 and 1.3 < factors.max() < 1.41
    np.testing.assert_allclose(after, factors * before, atol=1.1)


@pytest.mark.parametrize(("option", "at"), [("random_h", 0), ("random_l", 1), ("random_s", 2)])
@pytest.mark.parametrize("colour", [(60, 160, 110), (170, 60, 180), (200, 180, 60)])
def test_a_shift_in_hls_moves_only_its_own_coordinate(option, at, colour):
    def hls(rgb):
        return np.multiply(colorsys.rgb_to_hls(*np.divide(rgb, 255)), [180, 255, 255])

    results = edited(np.full((1, 1, 3), colour, np.uint8), **{option: 20})
    shifts = np.array([hls(it[0, 0]) - hls(colour) for it in results])
    assert -22 < shifts[:, at].min() < -10 and 10 < shifts[:, at].max() < 22
    assert abs(np.delete(shifts, at, 1)).max() < 2.5


@pytest.mark.parametrize(
    ("option", "spread"), [("pca_noise", 0.55 * 55.46), ("max_random_illumination", 0.57)]
)
def test_lighting_adds_one_colour_to_a_whole_picture(option, spread):
    pixels = picture(0) // 8 + 110
    shifts = edited(pixels, **{option: 0.5}) - pixels
    assert np.ptp(shifts, axis=(1, 2)).max() < 1e-4
    assert shifts.std() == pytest.approx(0.5 * spread, rel=0.25)


def test_random_warps_vary_and_keep_the_middle_in_the_middle():
    pixels = np.zeros((21, 21, 3), np.uint8)
    pixels[7:14, 7:14] = 200
    warps = {"max_rotate_angle": 40, "max_shear_ratio": 0.2, "max_aspect_ratio": 0.2}
    results = edited(pixels, (15, 15), max_random_scale=1.3, inter_method=10, fill_value=0, **warps)
    assert len({it.tobytes() for it in results}) > 60
    assert (results[:, 7, 7] > 180).all() and (results[:, 0, 0] < 20).all()


def test_the_seed_alone_fixes_each_pass_and_each_pass_differs():
    write_records(mx)

    def passes(**options):
        options |= {"shuffle": True, "rand_crop": True, "round_batch": False}
        batches, found = mx.io.ImageRecordIter("a.rec", (3, 4, 4), 3, **options), []
        for _ in range(2):
            taken = list(batches)
            ids = np.concatenate([it.index[: 3 - it.pad] for it in taken]).tolist()
            assert sorted(ids) == list(range(7))
            assert all((it.label[0].asnumpy() == it.index).all() for it in taken)
            found.append((ids, [it.data[0].tolist() for it in taken]))
            batches.reset()
        return found

    first, second = passes(prefetch_buffer=1)
    assert first[0] != second[0] and [first, second] == passes(prefetch_buffer=9)
    assert first[0] != passes(seed=1)[0][0]
    ids, pixels = passes(seed_aug=1)[0]
    assert ids == first[0] and pixels != first[1]


@pytest.mark.parametrize("mode", ["center", "overlap"])
def test_detection_boxes_follow_their_pixels(mode):
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[10:30, 6:24] = 255
    write_copies(pixels, [2, 6, 5, 0.1, 0.25, 0.4, 0.75, 9])
    batch = next(
        mx.io.ImageDetRecordIter(
            "a.rec",
            (3, 50, 50),
            64,
            **{"rand_mirror_prob": 0.5, "rand_pad_prob": 0.5, "max_pad_scale": 2, "fill_value": 0},
            **{"rand_crop_prob": 0.8, "num_crop_sampler": 2, "min_crop_scales": (0.3, 0.5)},
            **{
                "min_crop_object_coverages": 0.5,
                "crop_emit_mode": mode,
                "max_crop_aspect_ratios": 2,
            },
        )
    )
    labels = batch.label[0].asnumpy()
    assert (labels[:, [0, 1, 2, 3, 4, 5, 6, 11]] == [3, 50, 50, 8, 2, 6, 5, 9]).all()
    assert len(np.unique(labels[:, 7:11], axis=0)) > 40
    for image, box in zip(batch.data[0].asnumpy(), labels[:, 7:11], strict=True):
        rows, columns = np.nonzero(image[0] > 127)
        white = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(box * 50, white, atol=1)


def test_a_damaged_record_is_named_at_its_own_batch_and_the_pass_goes_on():
    jpeg = unpack(pack_img((0, 0, 0, 0), picture(0, 64, 64)))[1]
    with MXRecordIO("a.rec", "w") as file:
        for key, contents in enumerate([jpeg, b"<html>Not found</html>", jpeg[:-300], jpeg]):
            file.write(pack((0, key, key, 0), contents))
    batches = mx.io.ImageRecordIter("a.rec", (3, 8, 8), 1)
    assert next(batches).label[0].item() == 0
    with pytest.raises(mx.MXNetError, match=r"a\.rec: the record with the id 1: .*JPEG, PNG"):
        next(batches)
    with pytest.raises(mx.MXNetError, match="the id 2: the JPEG image is cut short"):
        next(batches).data[0].asnumpy()
    assert next(batches).data[0].asnumpy().any()


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"data_shape": (5, 4, 4)}, "1, 3 or 4 channels"),
        ({"data_shape": (3, 0, 4)}, "positive integers"),
        ({"batch_size": 0}, "no batch of 0"),
        ({"label_width": 2}, "the id 0 has 1 labels, but `label_width` is 2"),
        ({"num_parts": 2, "part_index": 2}, "`part_index` is 2"),
        ({"inter_method": 7}, "0 to 4, 9 or 10"),
        ({"pad": "wide"}, "`pad` must be a number"),
        ({"pad": 10**7}, "too large"),
        ({"random_resized_crop": True, "rand_crop": True}, "excludes"),
        ({"min_crop_size": 9, "max_crop_size": 9}, "a side of 8"),
        ({"path_imgrec": "a.lst"}, "RecordIO"),
        ({"path_imgrec": "absent.rec"}, "absent.rec"),
        ({"path_imglist": "short.lst"}, "the id 1 is not in short.lst"),
        ({"mean_img": "small"}, "delete it"),
    ],
)
def test_mistakes_are_named(options, text):
    write_records(mx, count=2)
    Path("short.lst").write_text("0\t1\tx")
    mx.nd.save("small", [mx.nd.ones(3)])
    options = {"path_imgrec": "a.rec", "data_shape": (3, 4, 4), "batch_size": 2, **options}
    with pytest.raises(mx.MXNetError, match=text):
        next(mx.io.ImageRecordIter(**options)).data[0].asnumpy()


def test_options_may_be_text_and_a_misspelt_one_gives_a_warning():
    write_records(mx)
    with pytest.warns(UserWarning, match="ignores rand_miror"):
        batches = mx.io.ImageRecordIter(
            "a.rec;a.rec", "(3,4,4)", "2", shuffle="false", rand_miror=1
        )
    assert [it.index.tolist() for it in batches][2:5] == [[4, 5], [6, 0], [1, 2]]


def read(kind, contents, **options):
    Path(f"a.{kind}").write_bytes(contents.encode() if isinstance(contents, str) else contents)
    if kind == "lst":
        listed = mx.image.ImageIter(1, (3, 1, 1), path_imglist="a.lst").imglist
        return [[key, *labels, path] for key, (labels, path) in listed.items()]
    iterator = mx.io.CSVIter if kind == "csv" else mx.io.LibSVMIter
    batches = iterator(f"a.{kind}", (2,), batch_size=1, **options)
    return [[it.label[0].item(), *it.data[0].asnumpy()[0].tolist()] for it in batches]


CLEAN = {
    "csv": ("1,2.5\n-3,4\n", [[0, 1, 2.5], [0, -3, 4]]),
    "svm": ("1 0:2.5 1:3\n-1 1:4\n", [[1, 2.5, 3], [-1, 0, 4]]),
    "lst": ("0\t1.5\ta b.jpg\n7\t2\té.png\n", [[0, 1.5, "a b.jpg"], [7, 2, "é.png"]]),
}


@pytest.mark.parametrize("kind", CLEAN)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").strip(),
        lambda text: "\n" + text.replace("\n", " \n\n,,\n"),
    ],
)
def test_encodings_line_ends_and_blank_lines_make_no_difference(kind, saved):
    text, expected = CLEAN[kind]
    assert read(kind, saved(text)) == expected


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("csv", '"1", "2.5",\n-3.0 ,+4e0,'),
        ("csv", "1;2.5\n-3;4"),
        ("csv", "1\t2.5\n-3\t4"),
        ("csv", "1,\t2.5\n-3,\t4"),
        ("svm", "# by hand\n+1 qid:3 1:3\t0:2.5 # unsorted\n-1  1:4"),
        ("lst", '0 1.5  a b.jpg\n7.0\t"2"\t"é.png"\t'),
    ],
)
def test_other_spellings_give_the_clean_result(kind, text):
    assert read(kind, text) == CLEAN[kind][1]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("csv", "x,y\n1,2", 'line 1: column 1: "x" is not a number; remove any header'),
        ("csv", "1,2\n\n3", "line 3: the shape needs 2 numbers"),
        ("csv", "1,2\n,4", 'line 2: column 1: "" is not a number'),
        ("csv", "1;2,5", "line 1: column 2: .* use a point for decimals"),
        ("csv", '1,"2,500"', "line 1: column 2: .* nothing between thousands"),
        ("csv", b"1,2\n\xa03,4", "line 2 is not text in UTF-8"),
        ("svm", "1 1:1\n1 2:1", r"line 2: column 2 does not fit a shape of \(2,\)"),
        ("svm", "1 -1:1", "line 1: .* a column from 0 up"),
        ("svm", "1 1:1 1:2", "line 1: column 1 is given twice"),
        ("svm", "0:1 1:2", "line 1: .*no label"),
        ("lst", "0,1,a.jpg", "line 1: .* with tabs between them"),
        ("lst", "0\tcat\ta.jpg", 'line 1: "cat" is not a number'),
        ("lst", "0\t1\ta.jpg\n0\t1\tb.jpg", "line 2: the key 0 is on line 1 too"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(kind, text, message):
    with pytest.raises(mx.MXNetError, match=rf"a\.{kind}: {message}"):
        read(kind, text)


def test_integers_in_csv_are_exact_or_refused():
    assert read("csv", f"{2**63 - 1},3.0", dtype="int64") == [[0, 2**63 - 1, 3]]
    for text, message in ("1,2.5", "not an exact integer"), ("1,256", "uint8 cannot hold"):
        with pytest.raises(mx.MXNetError, match=message):
            read("csv", text, dtype="uint8")


def test_a_folder_stands_for_its_files_in_order():
    os.mkdir("parts")
    for name, text in {"b": "2", "a": "1", ".hidden": "x"}.items():
        Path("parts", name).write_text(text)
    assert next(mx.io.CSVIter("parts", 1, batch_size=2)).data[0].tolist() == [[1], [2]]


def test_a_prefetched_iterators_exception_reaches_the_caller():
    class Failing(mx.io.NDArrayIter):
        def next(self):
            raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        next(mx.io.PrefetchingIter(Failing(np.ones(2))))


def write_folder():
    jpeg = unpack(pack_img((0, 0, 0, 0), picture(0, 16, 24)))[1]
    files = {"dog/b.JPG": jpeg, "cat/é 1.bmp": bmp(picture(1, 20, 10)), "dog/puppy/a.jpg": jpeg}
    for name, contents in (files | {"cat/._x.jpg": b"", "cat/notes.txt": b""}).items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(contents)
    return files


def packed(prefix="out"):
    file = MXIndexedRecordIO(f"{prefix}.idx", f"{prefix}.rec", "r")
    return [unpack(file.read_idx(key)) for key in file.keys]


def test_pack_labels_by_folder_and_keeps_each_file_as_it_is(ndweave):
    files = write_folder()
    status, printed = ndweave("pack", "in", "out", "--no-shuffle")
    assert (status, printed) == (0, "0\tcat\n1\tdog\n2\tdog/puppy\npictures in out.rec: 3\n")
    listed = "0\t0\tcat/é 1.bmp\n1\t1\tdog/b.JPG\n2\t2\tdog/puppy/a.jpg\n"
    assert Path("out.lst").read_text(encoding="utf-8") == listed
    assert packed() == [((0, at, at, 0), files[name]) for at, name in enumerate(sorted(files))]
    orders = set()
    for seed in range(5):
        assert ndweave("pack", "in", "out", "--overwrite", "--seed", seed)[0] == 0
        ids = [header.id for header, _ in packed()]
        assert ids == [int(line[0]) for line in Path("out.lst").read_text("utf-8").splitlines()]
        orders.add(tuple(ids))
    assert len(orders) > 1


def test_pack_takes_a_list_resizes_and_sets_upright(ndweave):
    from PIL import Image

    write_folder()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture(0, 8, 16)).save("in/turned.jpg", exif=exif)
    Image.fromarray(picture(0, 8, 9)).save("in/new.webp")
    Path("own.lst").write_text("5\t1\t2\tdog/b.JPG\n3\t4\tturned.jpg\n9\t0\tnew.webp")
    assert ndweave("pack", "in", "out", "--list", "own.lst", "--resize", 8)[0] == 0
    found = [(it.id, np.ravel(it.label).tolist(), mx.image.imdecode(x).shape) for it, x in packed()]
    assert found == [(5, [1, 2], (8, 12, 3)), (3, [4], (16, 8, 3)), (9, [0], (8, 9, 3))]
    assert packed()[2][1].startswith(b"\x89PNG") and not os.path.exists("out.lst")


def test_pack_stops_at_a_damaged_picture_and_keeps_the_old_files(ndweave):
    files = write_folder()
    assert ndweave("pack", "in", "out")[0] == 0
    before = {path: path.read_bytes() for path in Path().glob("out*")}
    Path("in/dog/b.JPG").write_bytes(files["dog/b.JPG"][:-60])
    assert "out.lst exists" in ndweave("pack", "in", "out")[1]
    status, printed = ndweave("pack", "in", "out", "--overwrite")
    assert status == 2 and "b.JPG" in printed and "--skip-unreadable" in printed
    assert {path: path.read_bytes() for path in Path().glob("out*")} == before
    status, printed = ndweave("pack", "in", "out", "--overwrite", "--skip-unreadable")
    assert status == 0 and "skipped" in printed
    assert len(packed()) == len(Path("out.lst").read_bytes().splitlines()) == 2
    os.mkdir("empty")
    assert ndweave("pack", "empty", "new")[0] == 2 and not list(Path().glob("new*"))


def test_mxnet_reads_what_pack_wrote(ndweave, real_mxnet, tmp_path):
    write_folder()
    assert ndweave("pack", "in", "out")[0] == 0
    code = """
        import os
        os.chdir(sys.argv[1])
        given = {"path_imgrec": "out.rec", "path_imgidx": "out.idx", "data_shape": (3, 8, 8)}
        listed = {"path_imglist": "out.lst", "path_root": "in", "data_shape": (3, 8, 8)}
        batches = mx.io.ImageRecordIter(batch_size=3, **given), mx.image.ImageIter(3, **listed)
        nd.save("theirs", [x for it in map(next, batches) for x in it.data + it.label])
    """
    real_mxnet(code, tmp_path)
    ours = next(mx.io.ImageRecordIter("out.rec", (3, 8, 8), 3))
    for theirs, x in zip(mx.nd.load("theirs"), (ours.data + ours.label) * 2, strict=True):
        np.testing.assert_allclose(theirs.asnumpy(), x.asnumpy(), atol=4 if x.ndim > 1 else 0)
