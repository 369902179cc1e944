"""`box_iou`, `box_nms` and `ROIAlign`."""

import itertools

import numpy as np
import pytest
from ndweave import autograd, nd
from support import array, assert_close, assert_same, failure

iou, nms, align = nd.contrib.box_iou, nd.contrib.box_nms, nd.contrib.ROIAlign
EXTREMES = [np.nan, np.inf, -np.inf, 1e30, -1e30, 0, 3]


def random_boxes(rng, *shape):
    starts = rng.uniform(-4, 10, (*shape, 2))
    return np.concatenate([starts, starts + rng.uniform(-0.5, 8, (*shape, 2))], -1)


def in_format(corners, name):
    starts, ends = corners[..., :2], corners[..., 2:]
    return corners if name == "corner" else np.concatenate([(starts + ends) / 2, ends - starts], -1)


def overlap(a, b):
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared, areas = sides.clip(0).prod(-1), [(x[..., 2:] - x[..., :2]).prod(-1) for x in (a, b)]
    return np.where(shared > 0, shared / (sum(areas) - shared), 0)


@pytest.mark.parametrize("name", ["corner", "center"])
def test_box_iou(rng, name):
    a, b = random_boxes(rng, 3, 40), random_boxes(rng, 50)
    got = iou(array(in_format(a, name)), array(in_format(b, name)), name)
    assert_close(got, overlap(a[:, :, None], b), "float64", scale=100)
    assert iou(nd.zeros((1, 4)), nd.zeros((1, 4)), name).item() == 0


def survivors(rows, overlap_thresh=0.5, valid_thresh=0, topk=None, id_index=-1, **options):
    by_class = id_index == 0 and not options.get("force_suppress")
    ignored = options.get("background_id", -1) if id_index == 0 else None
    valid = [row for row in rows if row[1] > valid_thresh and row[0] != ignored]
    kept = np.empty((0, rows.shape[1]))
    for row in sorted(valid, key=lambda row: -row[1])[:topk]:
        rivals = kept[kept[:, 0] == row[0]] if by_class else kept
        if not (overlap(rivals[:, 2:6], row[2:6]) > overlap_thresh).any():
            kept = np.vstack([kept, row])
    return kept


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"overlap_thresh": 0.1, "valid_thresh": -1, "topk": 30},
        {"id_index": 0, "overlap_thresh": 0.2},
        {"id_index": 0, "background_id": 1, "force_suppress": True},
        {"valid_thresh": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("source", ["corner", "center"])
@pytest.mark.parametrize("target", ["corner", "center"])
def test_box_nms(rng, options, source, target):
    data = rng.uniform(-0.2, 1, (2, 120, 7)).round(1)
    data[..., 0], data[..., 2:6] = rng.integers(-1, 3, (2, 120)), random_boxes(rng, 2, 120)
    want = np.full_like(data, -1)
    for rows, result in zip(data, want, strict=True):
        kept = survivors(rows, **options)
        kept[:, 2:6] = in_format(kept[:, 2:6], target)
        result[: len(kept)] = kept
    data[..., 2:6] = in_format(data[..., 2:6], source)
    got = nms(array(data), in_format=source, out_format=target, **options)
    assert_close(got, want, "float64", scale=20)


def test_gradients_return_to_the_boxes_that_survive():
    x = nd.array([[0, 1, 0, 0, 4, 4], [0, 2, 0, 0, 4, 3], [0, np.nan, 7, 7, 8, 8]])
    x.attach_grad()
    with autograd.record():
        y = nms(x, out_format="center")
    y.backward(nd.arange(18).reshape(3, 6))
    assert x.grad.tolist() == [[0] * 6, [0, 1, -3, -3.5, 5, 6.5], [0] * 6]


def test_a_box_with_nan_overlaps_nothing():
    for edge, best in itertools.product(range(4), range(2)):
        data = np.float32([[0, 2, 0, 0, 4, 4], [0, 1, 0, 0, 4, 4]])
        data[best, 2 + edge] = np.nan
        assert_same(nms(array(data)), data)


def bin_weights(start, end, bins, extent, samples):
    """The weight of each pixel along an axis in each bin."""
    size = (end - start) / bins
    count = samples if samples > 0 else max(int(np.ceil(abs(size))), 1)
    points = start + (np.arange(bins * count) + 0.5) * size / count
    weights = np.stack([np.interp(points, np.arange(extent), pixel) for pixel in np.eye(extent)], 1)
    weights[(points < -1) | (points > extent)] = 0
    return weights.reshape(bins, count, extent).mean(1)


@pytest.mark.parametrize(("count", "channels"), [(1, 2), (25, 140)])
@pytest.mark.parametrize("samples", [-1, 2])
@pytest.mark.parametrize("sensitive", [False, True])
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(rng, count, channels, samples, sensitive, aligned):
    data = rng.normal(size=(2, channels * (6 if sensitive else 1), 9, 11))
    rois = np.column_stack([1 - np.arange(count) % 3, random_boxes(rng, count) * 2])
    want = np.zeros((count, channels, 2, 3))
    for (image, *corners), result in zip(rois, want, strict=True):
        start, end = np.reshape(corners, (2, 2)) * 0.75 - aligned / 2
        end = end if aligned else np.maximum(end, start + 1)
        rows = bin_weights(start[1], end[1], 2, 9, samples)
        columns = bin_weights(start[0], end[0], 3, 11, samples)
        pooled = (rows @ data[int(image)] @ columns.T) * (image >= 0)
        result[:] = np.einsum("cijij->cij", pooled.reshape(-1, 2, 3, 2, 3)) if sensitive else pooled
    x, seed = array(data), rng.normal(size=want.shape)
    x.attach_grad()
    with autograd.record():
        y = align(x, array(rois), (2, 3), 0.75, samples, sensitive, aligned)
    y.backward(array(seed))
    assert_close(y, want, "float64", scale=100)
    # The operator is linear, so its gradient is its adjoint.
    assert (x.grad.asnumpy() * data).sum() == pytest.approx((want * seed).sum())


@pytest.mark.parametrize("samples", [-1, 3])
@pytest.mark.parametrize("aligned", [False, True])
def test_regions_may_hold_any_values(samples, aligned):
    rois = nd.array([[0, *corners] for corners in itertools.product(EXTREMES, repeat=4)])
    x = nd.ones((1, 2, 4, 5))
    x.attach_grad()
    with autograd.record():
        y = align(x, rois, (2, 2), 1, samples, aligned=aligned)
    y.backward()
    assert 0 <= y.min().item() <= y.max().item() <= 1.001
    assert x.grad.sum().item() == pytest.approx(y.sum().item(), rel=1e-3)


def test_a_huge_region_is_mostly_outside():
    got = align(nd.ones((1, 1, 4, 4)), nd.array([[0, -1e9, 0, 1e9, 2]]), (1, 1), 1)
    assert got.item() == pytest.approx(5 / 2e9)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: iou(x, nd.ones((2, 5))), "4 coordinates"),
        (lambda x: nms(x), "a column 5"),
        (lambda x: nms(x, coord_start=0), "must all differ"),
        (lambda x: align(x, nd.ones((2, 4)), 2, 1), "shape (2, 5)"),
        (lambda x: align(x, nd.ones((2, 5)), 2, 1), "in image 1, but the batch has 1"),
        (lambda x: align(x, nd.full((2, 5), np.nan), 2, 1), "in image NaN"),
        (lambda x: align(x, nd.zeros((2, 5)), 2, 1, 10**6), "at most 1024"),
        (lambda x: align(x, nd.zeros((2, 5)), 2, 1, position_sensitive=True), "4 bins"),
    ],
)
def test_errors(call, words):
    assert words in str(failure(lambda: call(nd.ones((1, 2, 3, 4)))))


def test_roi_align_counts_a_sample_that_lies_exactly_on_the_border():
    # The last bin starts at 13/3 and is 8/3 wide, so its first sample is at 5, the image's width.
    regions = nd.array([[0, -1, 1, 7, 3]])
    pooled = nd.contrib.ROIAlign(nd.ones((1, 1, 5, 5)), regions, (1, 3), 1.0, sample_ratio=2)
    assert pooled.reshape(-1).tolist() == pytest.approx([1.0, 1.0, 0.5])
