# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from .._core import NDArray
from ..context import Context

def _Div(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def _DivScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def _Equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the two are equal, and 0 elsewhere."""

def _EqualScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the two are equal, and 0 elsewhere."""

def _Greater(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is greater, and 0 elsewhere."""

def _GreaterEqualScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is greater or equal, and 0 elsewhere."""

def _GreaterScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is greater, and 0 elsewhere."""

def _Greater_Equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is greater or equal, and 0 elsewhere."""

def _Hypot(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The square root of the sum of each pair's squares."""

def _HypotScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The square root of the sum of each pair's squares."""

def _Lesser(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is less, and 0 elsewhere."""

def _LesserEqualScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is less or equal, and 0 elsewhere."""

def _LesserScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is less, and 0 elsewhere."""

def _Lesser_Equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is less or equal, and 0 elsewhere."""

def _LogicalAndScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where neither is zero, and 0 elsewhere."""

def _LogicalOrScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where either is not zero, and 0 elsewhere."""

def _LogicalXorScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where exactly one is zero, and 0 elsewhere."""

def _Logical_And(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where neither is zero, and 0 elsewhere."""

def _Logical_Or(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where either is not zero, and 0 elsewhere."""

def _Logical_Xor(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where exactly one is zero, and 0 elsewhere."""

def _Maximum(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The greater of each pair, or NaN."""

def _MaximumScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The greater of each pair, or NaN."""

def _Minimum(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The lesser of each pair, or NaN."""

def _MinimumScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The lesser of each pair, or NaN."""

def _Minus(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise difference."""

def _MinusScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise difference."""

def _Mod(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise remainder, with the sign of the divisor."""

def _ModScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise remainder, with the sign of the divisor."""

def _Mul(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise product."""

def _MulScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise product."""

def _NotEqualScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the two differ, and 0 elsewhere."""

def _Not_Equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the two differ, and 0 elsewhere."""

def _Plus(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def _PlusScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise sum."""

def _Power(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise power."""

def _PowerScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise power."""

def _RDivScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def _RMinusScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise difference."""

def _RModScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise remainder, with the sign of the divisor."""

def _RPowerScalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise power."""

def _adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    rescale_grad: NDArray,
    lr: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    eta: float = ...,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """See `contrib.adamw_update`."""

def _add(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def _arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    repeat: int = 1,
    infer_range: bool = False,
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Evenly spaced values up to `stop`, each `repeat` times."""

def _bitwise_and(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The bits set in both. For floats, which comparisons give, `logical_and`."""

def _bitwise_and_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The bits set in both. For floats, which comparisons give, `logical_and`."""

def _bitwise_or(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The bits set in either. For floats, which comparisons give, `logical_or`."""

def _bitwise_or_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The bits set in either. For floats, which comparisons give, `logical_or`."""

def _bitwise_xor(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The bits set in exactly one. For floats, which comparisons give, `logical_xor`."""

def _bitwise_xor_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The bits set in exactly one. For floats, which comparisons give, `logical_xor`."""

def _contrib_AdaptiveAvgPooling2D(
    data: NDArray,
    output_size: int | Sequence[int] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The means of as many windows over each image as `output_size` says, by default one."""

def _contrib_BatchNormWithReLU(
    data: NDArray,
    gamma: NDArray,
    beta: NDArray,
    moving_mean: NDArray,
    moving_var: NDArray,
    eps: float = 0.001,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    cudnn_off: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`BatchNorm`, and then `relu`."""

def _contrib_BilinearResize2D(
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

def _contrib_CTCLoss(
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

def _contrib_DeformableConvolution(
    data: NDArray,
    offset: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    kernel: int | Sequence[int] = ...,
    stride: int | Sequence[int] = (),
    dilate: int | Sequence[int] = (),
    pad: int | Sequence[int] = (),
    num_filter: int = ...,
    num_group: int = 1,
    num_deformable_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    layout: Literal["NCDHW", "NCHW", "NCW", "NDHWC", "NHWC", "NWC"] | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`Convolution`, in which each element of the kernel reads the image at an offset. At each position of the result, `offset` has a shift down and one across for each element in each deformable group of channels."""

def _contrib_DeformablePSROIPooling(
    data: NDArray,
    rois: NDArray,
    trans: NDArray | None = None,
    spatial_scale: float = ...,
    output_dim: int = ...,
    group_size: int = ...,
    pooled_size: int = ...,
    part_size: int = 0,
    sample_per_part: int = 1,
    trans_std: float = 0,
    no_trans: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """As `PSROIPooling`, from `sample_per_part` squared bilinear samples in each bin. The bins first move by `trans` times `trans_std` times the size of their region."""

def _contrib_ModulatedDeformableConvolution(
    data: NDArray,
    offset: NDArray,
    mask: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    kernel: int | Sequence[int] = ...,
    stride: int | Sequence[int] = (),
    dilate: int | Sequence[int] = (),
    pad: int | Sequence[int] = (),
    num_filter: int = ...,
    num_group: int = 1,
    num_deformable_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    im2col_step: int = 64,
    layout: Literal["NCDHW", "NCHW", "NCW", "NDHWC", "NHWC", "NWC"] | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """As `DeformableConvolution`, with each value that is read multiplied by `mask`. An image fades to 0 beyond its edges."""

def _contrib_MultiBoxDetection(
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

def _contrib_MultiBoxPrior(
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

def _contrib_MultiBoxTarget(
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

def _contrib_MultiProposal(
    cls_prob: NDArray,
    bbox_pred: NDArray,
    im_info: NDArray,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: float = 0.7,
    rpn_min_size: int = 16,
    scales: float | Sequence[float] = (4, 8, 16, 32),
    ratios: float | Sequence[float] = (0.5, 1, 2),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The `rpn_post_nms_top_n` best regions of each image, from the scores and offsets of a region proposal network, after non-maximum suppression at `threshold`. A row is an image's position, then left, top, right and bottom. No gradient passes."""

def _contrib_PSROIPooling(
    data: NDArray,
    rois: NDArray,
    spatial_scale: float,
    output_dim: int,
    pooled_size: int,
    group_size: int = 0,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Each region cut into `pooled_size` squared bins, with the mean of the pixels in each. Each of `group_size` squared parts of a region reads `output_dim` channels of its own. `rois` is as for `ROIAlign`."""

def _contrib_Proposal(
    cls_prob: NDArray,
    bbox_pred: NDArray,
    im_info: NDArray,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: float = 0.7,
    rpn_min_size: int = 16,
    scales: float | Sequence[float] = (4, 8, 16, 32),
    ratios: float | Sequence[float] = (0.5, 1, 2),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """As `MultiProposal`."""

def _contrib_ROIAlign(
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

def _contrib_RROIAlign(
    data: NDArray,
    rois: NDArray,
    pooled_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`ROIAlign` of rotated regions. A row of `rois` is an image's position, the x and y of the centre, the width, the height and the angle in degrees. Without a `sampling_ratio`, the call waits for `rois`."""

def _contrib_SparseEmbedding(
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

def _contrib_SyncBatchNorm(
    data: NDArray,
    gamma: NDArray,
    beta: NDArray,
    moving_mean: NDArray,
    moving_var: NDArray,
    eps: float = 0.001,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    ndev: int = 1,
    key: str | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`BatchNorm_v1`. Statistics are not shared between calls, so training with an `ndev` above 1 gives a warning."""

def _contrib_allclose(
    a: NDArray,
    b: NDArray,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 if `|a - b| <= atol + rtol * |b|` everywhere, and otherwise 0."""

def _contrib_arange_like(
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

def _contrib_bipartite_matching(
    data: NDArray,
    is_ascend: bool = False,
    threshold: float = ...,
    topk: int = -1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """Pairs the rows and columns of each matrix from the greatest score down, while that is above `threshold` and there are fewer than `topk` pairs; or with `is_ascend` from the least up. The results are each row's column and each column's row, or -1."""

def _contrib_boolean_mask(
    data: NDArray,
    index: NDArray,
    axis: int = 0,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The slices along `axis` at which `index` is not zero. The call waits for `index`, on which the shape depends."""

def _contrib_box_decode(
    data: NDArray,
    anchors: NDArray,
    std0: float = 1,
    std1: float = 1,
    std2: float = 1,
    std3: float = 1,
    clip: float = -1,
    format: Literal["center", "corner"] = "center",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The corners of the `anchors`, moved and stretched by the offsets in `data` times `std0` to `std3`. A positive `clip` limits the logarithm of a stretch. No gradient passes."""

def _contrib_box_encode(
    samples: NDArray,
    matches: NDArray,
    anchors: NDArray,
    refs: NDArray,
    means: NDArray,
    stds: NDArray,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The offsets from each anchor to the row of `refs` that `matches` names, less `means` and over `stds`, and a mask. Both are 0 where `samples` is not above 0.5. Boxes are corners. No gradient passes."""

def _contrib_box_iou(
    lhs: NDArray,
    rhs: NDArray,
    format: Literal["center", "corner"] = "corner",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The intersection over the union of each box of `lhs` with each of `rhs`. A box is left, top, right and bottom, or for 'center' x, y, width and height. No gradient passes."""

def _contrib_box_nms(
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

def _contrib_box_non_maximum_suppression(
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

def _contrib_calibrate_entropy(
    hist: NDArray,
    hist_edges: NDArray,
    num_quantized_bins: int = 255,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The edge of a histogram that is symmetric about 0 at which saturating and quantising lose the least information, and their Kullback-Leibler divergence. The call waits for the histogram."""

def _contrib_count_sketch(
    data: NDArray,
    h: NDArray,
    s: NDArray,
    out_dim: int,
    processing_batch_size: int = 32,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Maps the last axis to `out_dim` buckets. Feature `i` is multiplied by `s[i]` and added to the bucket `h[i]`."""

def _contrib_ctc_loss(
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

def _contrib_dequantize(
    data: NDArray,
    min_range: NDArray,
    max_range: NDArray,
    out_type: Literal["float32"] = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The float32 values that quantised integers stand for: the reverse of `quantize_v2`."""

def _contrib_div_sqrt_dim(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`data` over the square root of the length of its last axis."""

def _contrib_fft(
    data: NDArray, compute_size: int = 128, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The Fourier transform along the last axis, whose real and imaginary parts alternate."""

def _contrib_getnnz(
    data: NDArray, axis: int | None = None, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """How many values a csr matrix stores, zeros included: in all, or along `axis`."""

def _contrib_gradientmultiplier(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy, whose gradient is multiplied by `scalar` on its way back."""

def _contrib_group_adagrad_update(
    weight: NDArray,
    grad: NDArray,
    history: NDArray,
    lr: float,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    epsilon: float = 1e-5,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A step of AdaGrad with one step size for each row. `history`, which has a value for each, changes in place."""

def _contrib_hawkesll(
    lda: NDArray,
    alpha: NDArray,
    beta: NDArray,
    state: NDArray,
    lags: NDArray,
    marks: NDArray,
    valid_length: NDArray,
    max_time: NDArray,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The log-likelihood of each sequence of events under Hawkes processes, and their memory at `max_time`. A mark's rate is `lda + alpha * beta * memory`. Its memory starts as `state`, grows by 1 at each of its events, and falls at the rate `beta`. The likelihood has gradients for `lda`, `alpha` and `beta`."""

def _contrib_ifft(
    data: NDArray, compute_size: int = 128, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The real part of the inverse of `fft`, not divided by the length."""

def _contrib_index_array(
    data: NDArray,
    axes: int | Sequence[int] | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The coordinates of each element along `axes`, or along all, in a new last axis."""

def _contrib_index_copy(
    old_tensor: NDArray,
    index_vector: NDArray,
    new_tensor: NDArray,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy of `old_tensor`, with the rows of `new_tensor` at the positions in `index_vector`."""

def _contrib_interleaved_matmul_encdec_qk(
    queries: NDArray,
    keys_values: NDArray,
    heads: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """As `interleaved_matmul_selfatt_qk`, with the keys in an array (steps, batch, heads * 2 * depth)."""

def _contrib_interleaved_matmul_encdec_valatt(
    keys_values: NDArray,
    attention: NDArray,
    heads: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The values weighted by `attention`, in the shape (queries, batch, heads * depth)."""

def _contrib_interleaved_matmul_selfatt_qk(
    queries_keys_values: NDArray, heads: int, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """Each query's product with each key, over the root of their depth. The input is (steps, batch, heads * 3 * depth), and the result (batch * heads, steps, steps)."""

def _contrib_interleaved_matmul_selfatt_valatt(
    queries_keys_values: NDArray,
    attention: NDArray,
    heads: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The values weighted by `attention`, in the shape (queries, batch, heads * depth)."""

def _contrib_isfinite(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the value is neither infinite nor NaN, and 0 elsewhere."""

def _contrib_isinf(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is infinite, and 0 elsewhere."""

def _contrib_isnan(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """1 where the value is NaN, and 0 elsewhere."""

def _contrib_quadratic(
    data: NDArray,
    a: float = 0,
    b: float = 0,
    c: float = 0,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`a * data**2 + b * data + c`."""

def _contrib_quantize(
    data: NDArray,
    min_range: NDArray,
    max_range: NDArray,
    out_type: Literal["int8", "uint8"] = "uint8",
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """8-bit integers for `data`, and the ends of their range. The greater magnitude of `min_range` and `max_range` becomes 127, or 255 in uint8."""

def _contrib_quantize_asym(
    data: NDArray,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`data * scale + shift` as uint8, then `scale` and `shift`. They take the calibrated range, or else that of `data`, to 0 and 255."""

def _contrib_quantize_v2(
    data: NDArray,
    out_type: Literal["auto", "int8", "uint8"] = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """As `quantize`, for the calibrated range or else that of `data`, whose end becomes 127.5 or 255.5. 'auto' is uint8 for a calibrated range without negative numbers. 8-bit `data` stays as it is."""

def _contrib_quantized_act(
    data: NDArray,
    min_data: NDArray,
    max_data: NDArray,
    act_type: Literal["relu"],
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`relu` of quantised integers, and their range."""

def _contrib_quantized_batch_norm(
    data: NDArray,
    gamma: NDArray,
    beta: NDArray,
    moving_mean: NDArray,
    moving_var: NDArray,
    min_data: NDArray,
    max_data: NDArray,
    eps: float = 0.001,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    cudnn_off: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`BatchNorm` of quantised integers by the moving statistics, as int8 in the calibrated range."""

def _contrib_quantized_concat(
    *data: NDArray,
    dim: int = 1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`concat` of quantised arrays, in a range that covers all of theirs. Give the arrays, and then the two ends of each one's range."""

def _contrib_quantized_conv(
    data: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    min_data: NDArray | None = None,
    max_data: NDArray | None = None,
    min_weight: NDArray | None = None,
    max_weight: NDArray | None = None,
    min_bias: NDArray | None = None,
    max_bias: NDArray | None = None,
    kernel: int | Sequence[int] = ...,
    stride: int | Sequence[int] = (),
    dilate: int | Sequence[int] = (),
    pad: int | Sequence[int] = (),
    num_filter: int = ...,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    cudnn_tune: Literal["fastest", "limited_workspace", "off"] | None = None,
    cudnn_off: bool = False,
    layout: Literal["NCDHW", "NCHW", "NCW", "NDHWC", "NHWC", "NWC"] | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`Convolution` of quantised integers, as int32, and the ends of its range."""

def _contrib_quantized_elemwise_add(
    lhs: NDArray,
    rhs: NDArray,
    lhs_min: NDArray,
    lhs_max: NDArray,
    rhs_min: NDArray,
    rhs_max: NDArray,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The sum of two quantised arrays: 8-bit integers in the calibrated range, or else int32 in one that holds any sum."""

def _contrib_quantized_elemwise_mul(
    lhs: NDArray,
    rhs: NDArray,
    lhs_min: NDArray,
    lhs_max: NDArray,
    rhs_min: NDArray,
    rhs_max: NDArray,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    enable_float_output: bool = False,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The product of two quantised arrays: float32 with `enable_float_output`, int8 in the calibrated range, or else int32."""

def _contrib_quantized_embedding(
    data: NDArray,
    weight: NDArray,
    min_weight: NDArray,
    max_weight: NDArray,
    input_dim: int,
    output_dim: int,
    dtype: DTypeLike | None = "float32",
    sparse_grad: bool = False,
    mode: Literal["clip", "raise", "wrap"] = "clip",
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`Embedding` in a quantised table, and its range."""

def _contrib_quantized_flatten(
    data: NDArray,
    min_data: NDArray,
    max_data: NDArray,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`flatten` of quantised integers, and their range."""

def _contrib_quantized_fully_connected(
    data: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    min_data: NDArray | None = None,
    max_data: NDArray | None = None,
    min_weight: NDArray | None = None,
    max_weight: NDArray | None = None,
    min_bias: NDArray | None = None,
    max_bias: NDArray | None = None,
    num_hidden: int = ...,
    no_bias: bool = False,
    flatten: bool = True,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`FullyConnected` of quantised integers, as int32, and the ends of its range."""

def _contrib_quantized_pooling(
    data: NDArray,
    min_data: NDArray,
    max_data: NDArray,
    kernel: int | Sequence[int] = (),
    pool_type: Literal["avg", "lp", "max", "sum"] = "max",
    global_pool: bool = False,
    cudnn_off: bool = False,
    pooling_convention: Literal["full", "same", "valid"] = "valid",
    stride: int | Sequence[int] = (),
    pad: int | Sequence[int] = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: Literal["NCDHW", "NCHW", "NCW", "NDHWC", "NHWC", "NWC"] | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`Pooling` of quantised integers, rounded, and their range."""

def _contrib_quantized_rnn(
    data: NDArray,
    parameters: NDArray,
    state: NDArray,
    state_cell: NDArray,
    data_scale: NDArray,
    data_shift: NDArray,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    mode: Literal["gru", "lstm", "rnn_relu", "rnn_tanh"] = ...,
    p: float = 0,
    state_outputs: bool = False,
    projection_size: int | None = None,
    lstm_state_clip_min: float | None = None,
    lstm_state_clip_max: float | None = None,
    lstm_state_clip_nan: bool = False,
    use_sequence_length: bool = False,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """An LSTM, as in `RNN`, over the results of `quantize_asym`. Its weights and its state stay float32."""

def _contrib_requantize(
    data: NDArray,
    min_range: NDArray,
    max_range: NDArray,
    out_type: Literal["auto", "int8", "uint8"] = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The int32 sums of a quantised layer as 8-bit integers, for the calibrated range or else that of their values, and the ends of that range."""

def _contrib_round_ste(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`round`, through which the gradient passes unchanged."""

def _contrib_sign_ste(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`sign`, through which the gradient passes unchanged."""

def _copy(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """A copy."""

def _crop_assign(
    lhs: NDArray,
    rhs: NDArray,
    begin: int | Sequence[int | None],
    end: int | Sequence[int | None],
    step: int | Sequence[int | None] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`lhs` with `rhs` in place of a slice."""

def _crop_assign_scalar(
    data: NDArray,
    scalar: float = 0,
    begin: int | Sequence[int | None] = ...,
    end: int | Sequence[int | None] = ...,
    step: int | Sequence[int | None] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`data` with a slice set to `scalar`."""

def _cvimresize(
    src: NDArray,
    w: int,
    h: int,
    interp: int = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image `w` wide and `h` high. See `nd.image.resize` for `interp`."""

def _div(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def _div_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def _equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the two are equal, and 0 elsewhere."""

def _equal_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the two are equal, and 0 elsewhere."""

def _eye(
    N: int,
    M: int = 0,
    k: int = 0,
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An `N` by `M` matrix with ones on diagonal `k`. An `M` of 0 means `N`."""

def _floor_divide(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise quotient, rounded down."""

def _floor_divide_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise quotient, rounded down."""

def _full(
    shape: int | Sequence[int],
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    value: float = ...,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of one value."""

def _grad_add(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def _greater(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is greater, and 0 elsewhere."""

def _greater_equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is greater or equal, and 0 elsewhere."""

def _greater_equal_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is greater or equal, and 0 elsewhere."""

def _greater_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is greater, and 0 elsewhere."""

def _histogram(
    data: NDArray,
    bins: NDArray | None = None,
    bin_cnt: int | None = None,
    range: float | Sequence[float] | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """See `histogram`."""

def _hypot(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The square root of the sum of each pair's squares."""

def _hypot_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The square root of the sum of each pair's squares."""

def _identity_with_attr_like_rhs(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """A copy of `lhs`, which has the shape of `rhs`."""

def _image_adjust_lighting(
    data: NDArray,
    alpha: float | Sequence[float],
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image plus `alpha` times the three principal components of ImageNet's colours, as for AlexNet."""

def _image_crop(
    data: NDArray,
    x: int,
    y: int,
    width: int,
    height: int,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The rectangle of an image or a batch whose top left corner is at `x` and `y`."""

def _image_flip_left_right(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """An image or a batch with left and right exchanged."""

def _image_flip_top_bottom(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """An image or a batch with top and bottom exchanged."""

def _image_normalize(
    data: NDArray,
    mean: float | Sequence[float] = 0,
    std: float | Sequence[float] = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`(data - mean) / std` for each channel of (channels, height, width), or of a batch."""

def _image_random_brightness(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image times a random factor."""

def _image_random_color_jitter(
    data: NDArray,
    brightness: float,
    contrast: float,
    saturation: float,
    hue: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image whose brightness, contrast, saturation and hue each change by at most that much, in a random order."""

def _image_random_contrast(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image whose distance from its mean grey is scaled by a random factor."""

def _image_random_flip_left_right(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`flip_left_right`, in one call of two."""

def _image_random_flip_top_bottom(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`flip_top_bottom`, in one call of two."""

def _image_random_hue(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image whose hue is turned by a random share of the full circle."""

def _image_random_lighting(
    data: NDArray, alpha_std: float = 0.05, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`adjust_lighting` by normal draws whose standard deviation is `alpha_std`."""

def _image_random_saturation(
    data: NDArray,
    min_factor: float,
    max_factor: float,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image in which each pixel's distance from its own grey is scaled by a random factor."""

def _image_resize(
    data: NDArray,
    size: int | Sequence[int],
    keep_ratio: bool = False,
    interp: int = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An image or a batch in the `size` (width, height). One number is for both, or with `keep_ratio` for the shorter side. `interp` is 0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos), as in OpenCV."""

def _image_to_tensor(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """An image of (height, width, channels) from 0 to 255, or a batch, as float32 of (channels, height, width) from 0 to 1."""

def _lesser(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is less, and 0 elsewhere."""

def _lesser_equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the first is less or equal, and 0 elsewhere."""

def _lesser_equal_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is less or equal, and 0 elsewhere."""

def _lesser_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the first is less, and 0 elsewhere."""

def _linalg_det(A: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The determinant of each matrix."""

def _linalg_extractdiag(
    A: NDArray, offset: int = 0, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The diagonal of each square matrix that lies `offset` above the main one."""

def _linalg_extracttrian(
    A: NDArray,
    offset: int = 0,
    lower: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A triangle of each square matrix as a vector: a lower one row by row, an upper one column by column. It starts at the diagonal `offset` and leads away from the main one; for 0, `lower` gives the side."""

def _linalg_gelqf(
    A: NDArray, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None
) -> Any:
    """`Q` with orthonormal rows and a lower triangular `L`, in that order, such that `A = L Q`."""

def _linalg_gemm(
    A: NDArray,
    B: NDArray,
    C: NDArray,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1,
    beta: float = 1,
    axis: int = -2,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of `A` and `B`, plus `beta` times `C`. The rows lie along `axis` and the columns along the last axis."""

def _linalg_gemm2(
    A: NDArray,
    B: NDArray,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1,
    axis: int = -2,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of `A` and `B`. The rows lie along `axis` and the columns along the last axis."""

def _linalg_inverse(A: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse of each matrix. A singular one is an error."""

def _linalg_makediag(
    A: NDArray, offset: int = 0, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """For each vector, a square matrix of zeros with the vector on the diagonal that lies `offset` above the main one."""

def _linalg_maketrian(
    A: NDArray,
    offset: int = 0,
    lower: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The reverse of `extracttrian`, with zeros outside the triangle."""

def _linalg_potrf(
    A: NDArray, lower: bool = True, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The Cholesky factor of each symmetric positive definite matrix: the lower triangular `L` with `A = L Lᵀ`. Only that triangle of `A` is read."""

def _linalg_potri(
    A: NDArray, lower: bool = True, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The inverse of the matrix whose Cholesky factor is `A`."""

def _linalg_qr(
    A: NDArray,
    mode: Literal["reduced", "complete"] = "reduced",
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`Q` with orthonormal columns and an upper triangular `R`, such that `A = Q R`. With 'complete', `Q` is square."""

def _linalg_slogdet(
    A: NDArray, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None
) -> Any:
    """The sign of each determinant and the logarithm of its magnitude, which do not overflow."""

def _linalg_solve(
    A: NDArray, B: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The `X` with `A @ X == B`. Stacks of matrices broadcast, and `B` may be one vector. A singular matrix is an error."""

def _linalg_sumlogdiag(A: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sum of the logarithms of each matrix's diagonal."""

def _linalg_svd(
    A: NDArray,
    full_matrices: bool = False,
    compute_uv: bool = True,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`U`, the descending singular values `S`, and `Vt`, such that `A = U diag(S) Vt`; or `S` alone. With `full_matrices`, `U` and `Vt` are square."""

def _linalg_syevd(
    A: NDArray, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None
) -> Any:
    """The eigenvectors of each symmetric matrix as rows, and its eigenvalues, ascending. The largest element of each vector is positive. Only the lower triangle is read."""

def _linalg_syrk(
    A: NDArray,
    transpose: bool = False,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of `A` and its transpose, which comes first if `transpose`."""

def _linalg_trmm(
    A: NDArray,
    B: NDArray,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`alpha` times the product of a triangle of `A` and `B`, with `A` on the left unless `rightside`."""

def _linalg_trsm(
    A: NDArray,
    B: NDArray,
    transpose: bool = False,
    rightside: bool = False,
    lower: bool = True,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """As `trmm`, with the inverse of the triangle. A zero on its diagonal is an error."""

def _linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`num` evenly spaced values from `start` to `stop`."""

def _logical_and(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where neither is zero, and 0 elsewhere."""

def _logical_and_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where neither is zero, and 0 elsewhere."""

def _logical_or(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where either is not zero, and 0 elsewhere."""

def _logical_or_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where either is not zero, and 0 elsewhere."""

def _logical_xor(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where exactly one is zero, and 0 elsewhere."""

def _logical_xor_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where exactly one is zero, and 0 elsewhere."""

def _maximum(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The greater of each pair, or NaN."""

def _maximum_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The greater of each pair, or NaN."""

def _minimum(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The lesser of each pair, or NaN."""

def _minimum_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The lesser of each pair, or NaN."""

def _minus(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise difference."""

def _minus_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise difference."""

def _mod(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise remainder, with the sign of the divisor."""

def _mod_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise remainder, with the sign of the divisor."""

def _mp_adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    weight32: NDArray,
    rescale_grad: NDArray,
    lr: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    eta: float = ...,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """See `contrib.mp_adamw_update`."""

def _mul(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise product."""

def _mul_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise product."""

def _multi_adamw_update(
    *data: NDArray,
    lrs: float | Sequence[float],
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wds: float | Sequence[float] = ...,
    etas: float | Sequence[float] = ...,
    clip_gradient: float = -1,
    num_weights: int = 1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """See `contrib.multi_adamw_update`."""

def _multi_lamb_update(
    *data: NDArray,
    learning_rates: float | Sequence[float],
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-6,
    wds: float | Sequence[float] = ...,
    rescale_grad: float = 1,
    lower_bound: float = -1,
    upper_bound: float = -1,
    clip_gradient: float = -1,
    bias_correction: bool = True,
    step_count: int | Sequence[int] = ...,
    num_tensors: int = 1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """See `contrib.multi_lamb_update`."""

def _multi_mp_adamw_update(
    *data: NDArray,
    lrs: float | Sequence[float],
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wds: float | Sequence[float] = ...,
    etas: float | Sequence[float] = ...,
    clip_gradient: float = -1,
    num_weights: int = 1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """See `contrib.multi_adamw_update`."""

def _multi_mp_lamb_update(
    *data: NDArray,
    learning_rates: float | Sequence[float],
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-6,
    wds: float | Sequence[float] = ...,
    rescale_grad: float = 1,
    lower_bound: float = -1,
    upper_bound: float = -1,
    clip_gradient: float = -1,
    bias_correction: bool = True,
    step_count: int | Sequence[int] = ...,
    num_tensors: int = 1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """See `contrib.multi_lamb_update`."""

def _not_equal(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """1 where the two differ, and 0 elsewhere."""

def _not_equal_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """1 where the two differ, and 0 elsewhere."""

def _np_cumsum(
    a: NDArray,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The running sums along `axis`, or of the flattened array."""

def _ones(
    shape: int | Sequence[int],
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of ones."""

def _plus(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise sum."""

def _plus_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise sum."""

def _power(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise power."""

def _power_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise power."""

def _random_exponential(
    lam: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Exponential values with the rate `lam`."""

def _random_exponential_like(
    data: NDArray, lam: float = 1, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """Exponential values with the rate `lam`. They take the shape and dtype of `data`."""

def _random_gamma(
    alpha: float = 1,
    beta: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Gamma values with the shape `alpha` and the scale `beta`."""

def _random_gamma_like(
    data: NDArray,
    alpha: float = 1,
    beta: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Gamma values with the shape `alpha` and the scale `beta`. They take the shape and dtype of `data`."""

def _random_generalized_negative_binomial(
    mu: float = 1,
    alpha: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Counts with the mean `mu` and the variance `mu + alpha * mu**2`."""

def _random_generalized_negative_binomial_like(
    data: NDArray,
    mu: float = 1,
    alpha: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Counts with the mean `mu` and the variance `mu + alpha * mu**2`. They take the shape and dtype of `data`."""

def _random_negative_binomial(
    k: float = 1,
    p: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The failures before `k` successes, each of probability `p`."""

def _random_negative_binomial_like(
    data: NDArray, k: float = 1, p: float = 1, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The failures before `k` successes, each of probability `p`. They take the shape and dtype of `data`."""

def _random_normal(
    loc: float = 0,
    scale: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Normal values with a mean and a standard deviation."""

def _random_normal_like(
    data: NDArray,
    loc: float = 0,
    scale: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Normal values with a mean and a standard deviation. They take the shape and dtype of `data`."""

def _random_pdf_dirichlet(
    sample: NDArray,
    alpha: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The Dirichlet density of each vector along the last axis, which `alpha` has too. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_exponential(
    sample: NDArray,
    lam: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The exponential density with the rate `lam`. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_gamma(
    sample: NDArray,
    alpha: NDArray,
    beta: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The gamma density with the shape `alpha` and the rate `beta`. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_generalized_negative_binomial(
    sample: NDArray,
    mu: NDArray,
    alpha: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The probability of each count, for the mean `mu` and the variance `mu + alpha * mu**2`. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_negative_binomial(
    sample: NDArray,
    k: NDArray,
    p: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The probability of each count of failures before `k` successes of probability `p`. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_normal(
    sample: NDArray,
    mu: NDArray,
    sigma: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The normal density. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_poisson(
    sample: NDArray,
    lam: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The Poisson probability of each count. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_pdf_uniform(
    sample: NDArray,
    low: NDArray,
    high: NDArray,
    is_log: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`1 / (high - low)` for each sample, wherever it lies. The parameters have the first axes of `sample`. `is_log` gives the logarithm."""

def _random_poisson(
    lam: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Poisson counts with the mean `lam`."""

def _random_poisson_like(
    data: NDArray, lam: float = 1, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """Poisson counts with the mean `lam`. They take the shape and dtype of `data`."""

def _random_randint(
    low: int,
    high: int,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "int32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Integers from `low` up to `high`."""

def _random_uniform(
    low: float = 0,
    high: float = 1,
    shape: int | Sequence[int] = (1,),
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Uniform values from `low` up to `high`."""

def _random_uniform_like(
    data: NDArray,
    low: float = 0,
    high: float = 1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Uniform values from `low` up to `high`. They take the shape and dtype of `data`."""

def _ravel_multi_index(
    data: NDArray, shape: int | Sequence[int], out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The row-major positions in `shape` of the coordinates along the first axis."""

def _rdiv_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0."""

def _rfloor_divide_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise quotient, rounded down."""

def _rminus_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise difference."""

def _rmod_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise remainder, with the sign of the divisor."""

def _rnn_param_concat(
    *data: NDArray, dim: int = 1, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`concat`, as Gluon uses it to make the parameters of `RNN`."""

def _rpower_scalar(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The elementwise power."""

def _sample_exponential(
    lam: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Exponential values with the rate `lam`. There are `shape` for each element of the parameters."""

def _sample_gamma(
    alpha: NDArray,
    beta: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Gamma values with the shape `alpha` and the scale `beta`. There are `shape` for each element of the parameters."""

def _sample_generalized_negative_binomial(
    mu: NDArray,
    alpha: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Counts with the mean `mu` and the variance `mu + alpha * mu**2`. There are `shape` for each element of the parameters."""

def _sample_multinomial(
    data: NDArray,
    shape: int | Sequence[int] = (),
    get_prob: bool = False,
    dtype: DTypeLike | None = "int32",
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`shape` positions on the last axis, drawn with its values as weights. `get_prob` adds the logarithms of those weights."""

def _sample_negative_binomial(
    k: NDArray,
    p: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The failures before `k` successes, each of probability `p`. There are `shape` for each element of the parameters."""

def _sample_normal(
    mu: NDArray,
    sigma: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Normal values with a mean and a standard deviation. There are `shape` for each element of the parameters."""

def _sample_poisson(
    lam: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Poisson counts with the mean `lam`. There are `shape` for each element of the parameters."""

def _sample_uniform(
    low: NDArray,
    high: NDArray,
    shape: int | Sequence[int] = (),
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Uniform values from `low` up to `high`. There are `shape` for each element of the parameters."""

def _sample_unique_zipfian(
    range_max: int,
    shape: int | Sequence[int],
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """Rows of different classes below `range_max`, whose logarithms are about uniform, and how many draws each row took."""

def _shuffle(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """A copy with the first axis in a random order."""

def _slice_assign(
    lhs: NDArray,
    rhs: NDArray,
    begin: int | Sequence[int | None],
    end: int | Sequence[int | None],
    step: int | Sequence[int | None] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`lhs` with `rhs` in place of a slice."""

def _slice_assign_scalar(
    data: NDArray,
    scalar: float = 0,
    begin: int | Sequence[int | None] = ...,
    end: int | Sequence[int | None] = ...,
    step: int | Sequence[int | None] = (),
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`data` with a slice set to `scalar`."""

def _sparse__contrib_round_ste(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`round`, through which the gradient passes unchanged."""

def _sparse__contrib_sign_ste(
    data: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """`sign`, through which the gradient passes unchanged."""

def _sparse_adagrad_update(
    weight: NDArray,
    grad: NDArray,
    history: NDArray,
    lr: float,
    epsilon: float = 1e-7,
    wd: float = 0,
    rescale_grad: float = 1,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A step of AdaGrad. `history`, the sum of the gradient's squares, changes in place."""

def _sparse_retain(
    data: NDArray, indices: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """A row-sparse array that stores the rows at `indices`, and no others."""

def _split_v2(
    data: NDArray,
    indices: int | Sequence[int],
    axis: int = 1,
    squeeze_axis: bool = False,
    sections: int = 0,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The parts that start at `indices` along `axis`, or `sections` equal ones."""

def _square_sum(
    data: NDArray,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    exclude: bool = False,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The sum of the squares over `axis`. A sparse array has a sparse gradient."""

def _sub(
    lhs: NDArray, rhs: NDArray, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The elementwise difference."""

def _unravel_index(
    data: NDArray, shape: int | Sequence[int], out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The coordinates, along a new first axis, of row-major positions in `shape`."""

def _zeros(
    shape: int | Sequence[int],
    ctx: Context | None = None,
    dtype: DTypeLike | None = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of zeros."""
