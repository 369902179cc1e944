# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from .._core import NDArray
from ..context import Context
from ._adamw import adamw_update as adamw_update
from ._adamw import mp_adamw_update as mp_adamw_update
from ._control_flow import cond as cond
from ._control_flow import foreach as foreach
from ._control_flow import while_loop as while_loop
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

def BatchNormWithReLU(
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

def DeformableConvolution(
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

def DeformablePSROIPooling(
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

def ModulatedDeformableConvolution(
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

def MultiProposal(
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

def PSROIPooling(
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

def Proposal(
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

def RROIAlign(
    data: NDArray,
    rois: NDArray,
    pooled_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int = -1,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`ROIAlign` of rotated regions. A row of `rois` is an image's position, the x and y of the centre, the width, the height and the angle in degrees. Without a `sampling_ratio`, the call waits for `rois`."""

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

def SyncBatchNorm(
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

def bipartite_matching(
    data: NDArray,
    is_ascend: bool = False,
    threshold: float = ...,
    topk: int = -1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """Pairs the rows and columns of each matrix from the greatest score down, while that is above `threshold` and there are fewer than `topk` pairs; or with `is_ascend` from the least up. The results are each row's column and each column's row, or -1."""

def boolean_mask(
    data: NDArray,
    index: NDArray,
    axis: int = 0,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The slices along `axis` at which `index` is not zero. The call waits for `index`, on which the shape depends."""

def box_decode(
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

def box_encode(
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

def calibrate_entropy(
    hist: NDArray,
    hist_edges: NDArray,
    num_quantized_bins: int = 255,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """The edge of a histogram that is symmetric about 0 at which saturating and quantising lose the least information, and their Kullback-Leibler divergence. The call waits for the histogram."""

def count_sketch(
    data: NDArray,
    h: NDArray,
    s: NDArray,
    out_dim: int,
    processing_batch_size: int = 32,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Maps the last axis to `out_dim` buckets. Feature `i` is multiplied by `s[i]` and added to the bucket `h[i]`."""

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

def dequantize(
    data: NDArray,
    min_range: NDArray,
    max_range: NDArray,
    out_type: Literal["float32"] = "float32",
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The float32 values that quantised integers stand for: the reverse of `quantize_v2`."""

def div_sqrt_dim(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """`data` over the square root of the length of its last axis."""

def fft(
    data: NDArray, compute_size: int = 128, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The Fourier transform along the last axis, whose real and imaginary parts alternate."""

def getnnz(
    data: NDArray, axis: int | None = None, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """How many values a csr matrix stores, zeros included: in all, or along `axis`."""

def gradientmultiplier(
    data: NDArray,
    scalar: float = 1,
    is_int: bool = True,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy, whose gradient is multiplied by `scalar` on its way back."""

def group_adagrad_update(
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

def hawkesll(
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

def ifft(
    data: NDArray, compute_size: int = 128, out: NDArray | None = None, name: str | None = None
) -> NDArray:
    """The real part of the inverse of `fft`, not divided by the length."""

def index_array(
    data: NDArray,
    axes: int | Sequence[int] | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """The coordinates of each element along `axes`, or along all, in a new last axis."""

def index_copy(
    old_tensor: NDArray,
    index_vector: NDArray,
    new_tensor: NDArray,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """A copy of `old_tensor`, with the rows of `new_tensor` at the positions in `index_vector`."""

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

def quadratic(
    data: NDArray,
    a: float = 0,
    b: float = 0,
    c: float = 0,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """`a * data**2 + b * data + c`."""

def quantize(
    data: NDArray,
    min_range: NDArray,
    max_range: NDArray,
    out_type: Literal["int8", "uint8"] = "uint8",
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """8-bit integers for `data`, and the ends of their range. The greater magnitude of `min_range` and `max_range` becomes 127, or 255 in uint8."""

def quantize_asym(
    data: NDArray,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`data * scale + shift` as uint8, then `scale` and `shift`. They take the calibrated range, or else that of `data`, to 0 and 255."""

def quantize_v2(
    data: NDArray,
    out_type: Literal["auto", "int8", "uint8"] = "int8",
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """As `quantize`, for the calibrated range or else that of `data`, whose end becomes 127.5 or 255.5. 'auto' is uint8 for a calibrated range without negative numbers. 8-bit `data` stays as it is."""

def quantized_act(
    data: NDArray,
    min_data: NDArray,
    max_data: NDArray,
    act_type: Literal["relu"],
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`relu` of quantised integers, and their range."""

def quantized_batch_norm(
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

def quantized_concat(
    *data: NDArray,
    dim: int = 1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`concat` of quantised arrays, in a range that covers all of theirs. Give the arrays, and then the two ends of each one's range."""

def quantized_conv(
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

def quantized_elemwise_add(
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

def quantized_elemwise_mul(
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

def quantized_embedding(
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

def quantized_flatten(
    data: NDArray,
    min_data: NDArray,
    max_data: NDArray,
    out: NDArray | Sequence[NDArray] | None = None,
    name: str | None = None,
) -> Any:
    """`flatten` of quantised integers, and their range."""

def quantized_fully_connected(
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

def quantized_pooling(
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

def quantized_rnn(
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

def requantize(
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

def round_ste(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """`round`, through which the gradient passes unchanged."""

def sign_ste(data: NDArray, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """`sign`, through which the gradient passes unchanged."""
