# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from .._core import NDArray
from ..context import Context
from ._adamw import adamw_update as adamw_update
from ._adamw import mp_adamw_update as mp_adamw_update
from ._multi_updates import multi_adamw_update as multi_adamw_update
from ._multi_updates import multi_lamb_update as multi_lamb_update
from ._multi_updates import multi_mp_adamw_update as multi_mp_adamw_update
from ._multi_updates import multi_mp_lamb_update as multi_mp_lamb_update

def AdaptiveAvgPooling2D(
    data: NDArray,
    output_size: int | Sequence[int] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The means of as many windows over each image as `output_size` says, by default one."""

def BilinearResize2D(
    data: NDArray,
    like: NDArray | None = None,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: Literal[
        "like", "odd_scale", "size", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"
    ] = "size",
    align_corners: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Images interpolated to a new height and width, which `mode` takes from the sizes or scales, from `like`, or from the nearest even or odd size."""

def CTCLoss(
    data: NDArray,
    label: NDArray,
    data_lengths: NDArray | None = None,
    label_lengths: NDArray | None = None,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: Literal["first", "last"] = "first",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The loss of connectionist temporal classification for each sequence, from scores before softmax in the shape (steps, batch, symbols). Rows of `label` are padded with 0 if the blank is the first symbol, and with -1 if it is the last. A sequence too short for its labels has the loss 0."""

def MultiBoxDetection(
    cls_prob: NDArray,
    loc_pred: NDArray,
    anchor: NDArray,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: float | Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    nms_topk: int = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A row of a class, a score and 4 corners for each anchor, by falling score. The class is -1 for a row that is suppressed or scores under `threshold`. Class 0 of `cls_prob` is the background, whatever `background_id` says, as in MXNet."""

def MultiBoxPrior(
    data: NDArray,
    sizes: float | Sequence[float] = (1,),
    ratios: float | Sequence[float] = (1,),
    clip: bool = False,
    steps: float | Sequence[float] = (-1, -1),
    offsets: float | Sequence[float] = (0.5, 0.5),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The corners of anchor boxes around each pixel, as fractions of the image: each of `sizes` at the first ratio, then the other `ratios` at the first size."""

def MultiBoxTarget(
    anchor: NDArray,
    label: NDArray,
    cls_pred: NDArray,
    overlap_threshold: float = 0.5,
    ignore_label: float = -1,
    negative_mining_ratio: float = -1,
    negative_mining_thresh: float = 0.5,
    minimum_negative_samples: int = 0,
    variances: float | Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """What a detector should predict at each anchor: 4 offsets, a mask for them, and a class, which is 0 for the background. A row of `label` is a class and 4 corners, and a class of -1 ends the rows. Each object gets its best free anchor, and any that it overlaps by more than `overlap_threshold`. A positive `negative_mining_ratio` keeps only the hardest background anchors."""

def ROIAlign(
    data: NDArray,
    rois: NDArray,
    pooled_size: int | Sequence[int],
    spatial_scale: float,
    sample_ratio: int = -1,
    position_sensitive: bool = False,
    aligned: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Each region cut into `pooled_size` bins, with the mean of bilinear samples in each. A row of `rois` is an image's position, then left, top, right and bottom; a negative position gives zeros. No gradient passes to `rois`."""

def SparseEmbedding(
    data: NDArray,
    weight: NDArray,
    input_dim: int,
    output_dim: int,
    dtype: DTypeLike | None = "float32",
    deterministic: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`Embedding` with `sparse_grad`."""

def allclose(
    a: NDArray,
    b: NDArray,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 if `|a - b| <= atol + rtol * |b|` everywhere, and otherwise 0."""

def arange_like(
    data: NDArray,
    start: float = 0,
    step: float = 1,
    repeat: int = 1,
    ctx: Context | None = None,
    axis: int | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Evenly spaced values, each `repeat` times, in the shape of `data` or along its `axis`."""

def boolean_mask(
    data: NDArray,
    index: NDArray,
    axis: int = 0,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The slices along `axis` at which `index` is not zero. The call waits for `index`, on which the shape depends."""

def box_iou(
    lhs: NDArray,
    rhs: NDArray,
    format: Literal["center", "corner"] = "corner",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The intersection over the union of each box of `lhs` with each of `rhs`. A box is left, top, right and bottom, or for 'center' x, y, width and height. No gradient passes."""

def box_nms(
    data: NDArray,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: Literal["center", "corner"] = "corner",
    out_format: Literal["center", "corner"] = "corner",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Non-maximum suppression: the rows by falling score, without those that overlap a better one of their class by more than `overlap_thresh`, and then rows of -1. Only the `topk` best that score above `valid_thresh` take part; a `topk` of 0 leaves `data` as it is."""

def box_non_maximum_suppression(
    data: NDArray,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: Literal["center", "corner"] = "corner",
    out_format: Literal["center", "corner"] = "corner",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Non-maximum suppression: the rows by falling score, without those that overlap a better one of their class by more than `overlap_thresh`, and then rows of -1. Only the `topk` best that score above `valid_thresh` take part; a `topk` of 0 leaves `data` as it is."""

def ctc_loss(
    data: NDArray,
    label: NDArray,
    data_lengths: NDArray | None = None,
    label_lengths: NDArray | None = None,
    use_data_lengths: bool = False,
    use_label_lengths: bool = False,
    blank_label: Literal["first", "last"] = "first",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The loss of connectionist temporal classification for each sequence, from scores before softmax in the shape (steps, batch, symbols). Rows of `label` are padded with 0 if the blank is the first symbol, and with -1 if it is the last. A sequence too short for its labels has the loss 0."""

def div_sqrt_dim(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """`data` over the square root of the length of its last axis."""

def getnnz(
    data: NDArray, axis: int | None = None, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """How many values a csr matrix stores, zeros included: in all, or along `axis`."""

def interleaved_matmul_encdec_qk(
    queries: NDArray,
    keys_values: NDArray,
    heads: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """As `interleaved_matmul_selfatt_qk`, with the keys in an array (steps, batch, heads * 2 * depth)."""

def interleaved_matmul_encdec_valatt(
    keys_values: NDArray,
    attention: NDArray,
    heads: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The values weighted by `attention`, in the shape (queries, batch, heads * depth)."""

def interleaved_matmul_selfatt_qk(
    queries_keys_values: NDArray, heads: int, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """Each query's product with each key, over the root of their depth. The input is (steps, batch, heads * 3 * depth), and the result (batch * heads, steps, steps)."""

def interleaved_matmul_selfatt_valatt(
    queries_keys_values: NDArray,
    attention: NDArray,
    heads: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The values weighted by `attention`, in the shape (queries, batch, heads * depth)."""

def isfinite(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is neither infinite nor NaN, and 0 elsewhere."""

def isinf(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is infinite, and 0 elsewhere."""

def isnan(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is NaN, and 0 elsewhere."""
