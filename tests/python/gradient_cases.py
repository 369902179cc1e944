"""An entry for each row of the operator table, under any one of its names. See test_gradients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Uniform:
    """An input that is differentiated. A bare shape stands for one of these."""

    shape: tuple
    low: float = -0.9
    high: float = 0.9


@dataclass
class Case:
    """A call. Inputs that are lists or NumPy arrays must get a gradient of zero."""

    inputs: tuple
    attributes: dict
    orders: int = 2
    training: bool = True
    output: int | None = None
    # For a head, the NumPy function of the inputs whose gradient it must give.
    loss: Callable | None = None
    # Functions of the inputs, which make them fit for the operator, and of the outputs.
    before: Callable | None = None
    after: Callable | None = None


def case(*inputs, orders=2, training=True, output=None, loss=None, **attributes):
    return Case(inputs, attributes, orders, training, output, loss)


def positive(*shape):
    return Uniform(shape, 0.5, 2)


def wide(*shape):
    return Uniform(shape, -3, 3)


def each(names, *cases):
    return dict.fromkeys(names.split(), cases)


M, CUBE, IMAGE = (3, 4), (2, 3, 4), (2, 4, 5, 6)
LARGE = (70, 61)  # Enough to fuse.
FIXED = np.arange(12.0).reshape(M) / 5 + 0.1
WHOLE = np.arange(12, dtype="int32").reshape(M)
PAIRS = [(M, M), ((3, 1), (4,)), (CUBE, (1,)), ((1, 4), (2, 3, 1))]
AXES = [{}, {"axis": 1}, {"axis": (0, -1), "keepdims": True}]

ELEMENTWISE = {
    **each(
        """negative softsign erf erfinv abs square exp expm1 log1p sin cos tan arcsin arccos arctan
        sinh cosh tanh arctanh arcsinh degrees radians relu sigmoid identity""",
        case(M, orders=3),
        case(LARGE),
    ),
    **each("sqrt rsqrt log log2 log10", case(positive(*M), orders=3)),
    **each("reciprocal cbrt rcbrt", case(positive(*M), orders=3), case(Uniform(M, -2, -0.5))),
    **each("gamma gammaln", case(Uniform(M, 0.2, 9)), case(Uniform(M, -1.8, -1.2))),
    **each("arccosh", case(Uniform(M, 1.2, 4), orders=3)),
    **each("cast", case(M, dtype="float64")),
    **each("cast_storage", *(case(M, stype=stype) for stype in ("default", "csr", "row_sparse"))),
    **each("_sparse_retain", case(M, [2, 0])),
    **each("_square_sum", *(case(CUBE, **axes) for axes in AXES)),
    **each("clip", case(M, a_min=-0.3, a_max=0.4), case(M, a_min=None, a_max=0)),
    **each("hard_sigmoid", case(wide(*M)), case(M, alpha=2, beta=0.3)),
    **each("smooth_l1", case(wide(*M)), case(M, scalar=2)),
    **each("where", case(WHOLE % 2, M, M), case([1, 0, 1], M, M), case(WHOLE % 3, (4,), (3, 1))),
    **each("add_n", case(M), case(M, M, M)),
    **each(
        """broadcast_add broadcast_sub broadcast_mul broadcast_maximum broadcast_minimum
        broadcast_hypot""",
        *(case(*pair, orders=3) for pair in PAIRS),
        case(LARGE, LARGE[1:]),
    ),
    **each("broadcast_div broadcast_mod", *(case(wide(*a), positive(*b)) for a, b in PAIRS)),
    **each("broadcast_power", *(case(positive(*a), wide(*b), orders=3) for a, b in PAIRS)),
    **each("elemwise_add elemwise_sub elemwise_mul _maximum _minimum _hypot", case(M, M)),
    **each("elemwise_div _mod", case(wide(*M), positive(*M)), case(M, Uniform(M, -1, -0.3))),
    **each("_power", case(positive(*M), M)),
    **each(
        """_plus_scalar _minus_scalar _rminus_scalar _mul_scalar _div_scalar _mod_scalar
        _rpower_scalar _maximum_scalar _minimum_scalar _hypot_scalar""",
        case(M, scalar=0.3),
    ),
    **each("_rdiv_scalar _rmod_scalar", case(positive(*M), scalar=3.3)),
    "_power_scalar": [
        *(case(positive(*M), scalar=power, orders=3) for power in (0.5, -1, -2.5)),
        *(case(M, scalar=power, orders=3) for power in (1, 2, 3, 4)),
    ],
}

REDUCTIONS = {
    **each(
        "sum prod nansum nanprod mean max min",
        *(case(CUBE, orders=3, **axes) for axes in AXES),
        case(CUBE, axis=1, exclude=True),
        case((5, 1), axis=1),
    ),
    **each("var std", *(case(CUBE, **axes) for axes in AXES), case(CUBE, axis=2, ddof=1)),
    "norm": [case(CUBE, ord=p, orders=3, **axes) for axes in AXES for p in (1, 2)],
    "moments": [case(CUBE), case(CUBE, axes=(0, 2), keepdims=True), case(M, axes=1, output=1)],
    **each("log_softmax softmin", case(CUBE, orders=3), case(CUBE, axis=1, temperature=0.5)),
    "softmax": [
        case(CUBE, orders=3),
        case(LARGE, axis=0, temperature=2),
        case(M, np.array([2, 0, 4]), use_length=True),
    ],
    "sort": [case(CUBE), case(CUBE, axis=1, is_ascend=False), case(M, axis=None)],
    "topk": [
        case(CUBE, k=2, ret_typ="value"),
        case(CUBE, axis=1, k=2, ret_typ="both", is_ascend=True),
        case(M, axis=None, k=5, ret_typ="value"),
    ],
    "cumsum": [case(CUBE), case(CUBE, axis=1)],
}

PRODUCTS = {
    "dot": [
        case(M, (4, 2), orders=3),
        case((4,), (4,)),
        case(M, (4,)),
        case(CUBE, (4, 2, 3)),
        case(M, (3, 2), transpose_a=True),
        case(M, (2, 4), transpose_b=True),
        case(CUBE, (3, 2, 2), transpose_a=True, transpose_b=True),
    ],
    "batch_dot": [
        case(CUBE, (2, 4, 5)),
        case((2, 1, 4), (2, 4, 1)),
        case(CUBE, (2, 5, 3), transpose_a=True, transpose_b=True),
    ],
    "matmul": [
        case(CUBE, (4, 2)),
        case(M, (2, 4, 3)),
        case((2, 1, 3, 4), (3, 4, 2)),
        case((3,), CUBE),
        case(CUBE, (4,)),
        case((2, 1, 4), (4, 1)),
    ],
}

MOVES = {
    "reshape": [case(CUBE, shape=(0, -1)), case(CUBE, shape=(-1, 0), reverse=True)],
    "reshape_like": [case((2, 6), FIXED)],
    "flatten": [case(CUBE)],
    "expand_dims": [case(M, axis=1)],
    "squeeze": [case((3, 1, 2))],
    "transpose": [case(CUBE), case(CUBE, axes=(1, 2, 0)), case(LARGE)],
    "swapaxes": [case(CUBE, dim1=0, dim2=2)],
    "flip": [case(CUBE, axis=1), case(CUBE, axis=(0, 2))],
    "broadcast_to": [case((1, 3, 1), shape=(2, 0, 4))],
    "broadcast_axis": [case((1, 3, 1), axis=(0, 2), size=(2, 4))],
    "broadcast_like": [case((3, 1), FIXED), case((1, 2), FIXED, lhs_axes=0, rhs_axes=1)],
    "depth_to_space": [case((2, 8, 2, 3), block_size=2)],
    "space_to_depth": [case((2, 2, 4, 6), block_size=2)],
    "diag": [case(M), case(M, k=-1), case((3,), k=1), case(CUBE, k=1, axis1=2, axis2=0)],
    "slice": [
        case(CUBE, begin=(0, 1), end=(1, 3)),
        case(M, begin=(2, 0), end=(0, 4), step=(-1, 2)),
    ],
    "slice_axis": [case(CUBE, axis=-1, begin=1, end=3)],
    "slice_like": [case((5, 6), FIXED), case((5, 6), FIXED, axes=1)],
    "_slice_assign": [case(M, (2, 2), begin=(2, 0), end=(0, 4), step=(-1, 2))],
    "_slice_assign_scalar": [case(M, scalar=0.5, begin=(1, 1), end=(3, 2))],
    "split": [case(M, num_outputs=2), case(CUBE, num_outputs=3, squeeze_axis=True, output=1)],
    "_split_v2": [case(M, indices=(0, 1, 3)), case(M, indices=(), sections=3, axis=0)],
    "concat": [case(M, (3, 1), M), case(M, (0, 4), (2, 4), dim=0)],
    "stack": [case(M, M, M), case(M, M, axis=-1)],
    "tile": [case(M, reps=(2, 1, 3)), case(CUBE, reps=2)],
    "repeat": [case(M, repeats=2), case(CUBE, repeats=3, axis=1)],
    "pad": [
        case((1, 2, 3, 4), mode=mode, pad_width=(0, 0, 0, 0, 2, 1, 0, 3), orders=3)
        for mode in ("constant", "edge", "reflect")
    ],
    "take": [
        case(M, [[2, 0], [2, 7]], orders=3),
        case(CUBE, [-1, 5, 1], axis=2, mode="wrap"),
    ],
    "pick": [case(M, [3, 0, 9]), case(M, [0, 2, 5, 1], axis=0, keepdims=True, mode="wrap")],
    "batch_take": [case(M, np.array([3, 0, 0]))],
    "fill_element_0index": [case(M, (3,), [1, 3, 1])],
    "gather_nd": [case(CUBE, [[1, 0, 1], [2, 2, 2]]), case(M, [[1], [2]])],
    "scatter_nd": [case(M, [[1, 0, 1], [2, 2, 2]], shape=CUBE)],
    "shuffle": [case((6, 2))],
    "sample_multinomial": [case(positive(*M), shape=5, get_prob=True)],
}

MEAN, VARIANCE = [0.1, -0.2, 0.3, 0], [1, 0.5, 2, 1.5]
BATCH = (IMAGE, (4,), (4,), MEAN, VARIANCE)
SPACED = {"stride": (2, 1), "dilate": (1, 2), "pad": (1, 2)}
WINDOWS = [
    (IMAGE, {"kernel": (2, 2), "stride": (2, 2)}),
    (IMAGE, {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"}),
    (IMAGE, {"kernel": (3, 2), "pad": (1, 1), "count_include_pad": False, "layout": "NHWC"}),
    (IMAGE, {"global_pool": True}),
    ((2, 3, 7), {"kernel": 3, "stride": 2, "pooling_convention": "same"}),
    ((1, 2, 3, 4, 5), {"kernel": (2, 2, 3), "stride": (1, 2, 2)}),
]

LAYERS = {
    "FullyConnected": [
        case(CUBE, (5, 12), (5,), num_hidden=5, orders=3),
        case(CUBE, (5, 4), num_hidden=5, flatten=False, no_bias=True),
        case((1, 4), (1, 4), (1,), num_hidden=1),
    ],
    **each(
        "Embedding _contrib_SparseEmbedding", case([[0, 2], [2, 8]], M, input_dim=3, output_dim=4)
    ),
    "Dropout": [
        case(CUBE, p=0.3),
        case(CUBE, axes=(0, 2), p=0.2),
        case(CUBE, training=False),
        case(LARGE, mode="always", training=False),
    ],
    "Convolution": [
        case(IMAGE, (3, 4, 3, 3), (3,), kernel=(3, 3), num_filter=3, orders=3),
        case(IMAGE, (6, 2, 3, 2), (6,), kernel=(3, 2), num_filter=6, num_group=2, **SPACED),
        case(IMAGE, (4, 1, 3, 3), (4,), kernel=(3, 3), num_filter=4, num_group=4, **SPACED),
        case(IMAGE, (3, 4, 1, 1), kernel=(1, 1), num_filter=3, no_bias=True),
        case(IMAGE, (3, 4, 1, 1), (3,), kernel=(1, 1), num_filter=3, stride=(2, 2)),
        case(IMAGE, (3, 2, 3, 6), (3,), kernel=(2, 3), num_filter=3, layout="NHWC"),
        case((2, 3, 8), (2, 3, 3), (2,), kernel=3, num_filter=2, stride=3, pad=3),
        case((1, 2, 3, 4, 5), (2, 2, 2, 2, 3), (2,), kernel=(2, 2, 3), num_filter=2),
    ],
    "Deconvolution": [
        case(IMAGE, (4, 3, 3, 3), kernel=(3, 3), num_filter=3, orders=3),
        case(IMAGE, (4, 3, 3, 2), kernel=(3, 2), num_filter=6, num_group=2, adj=(1, 0), **SPACED),
        case(IMAGE, (4, 1, 3, 3), kernel=(3, 3), num_filter=1, stride=(2, 2), target_shape=(8, 12)),
        case(IMAGE, (6, 2, 2, 3), (3,), kernel=(2, 2), num_filter=3, no_bias=False, layout="NHWC"),
        case(CUBE, (3, 2, 2), (2,), kernel=2, num_filter=2, stride=3, no_bias=False),
        case((1, 2, 2, 3, 2), (2, 2, 2, 2, 3), kernel=(2, 2, 3), num_filter=2, stride=(2, 1, 2)),
    ],
    "Pooling": [
        case(positive(*shape), pool_type=kind, p_value=power, **window)
        for shape, window in WINDOWS
        for kind, power in [("max", None), ("avg", None), ("sum", None), ("lp", 2), ("lp", 3)]
    ],
    "BatchNorm": [
        case(*BATCH, fix_gamma=False, orders=3),
        case(IMAGE, [1, 2, 3, 4], (4,), MEAN, VARIANCE),
        case(*BATCH, fix_gamma=False, training=False),
        case(*BATCH, fix_gamma=False, use_global_stats=True),
        case(CUBE, *BATCH[1:], fix_gamma=False, axis=-1, output_mean_var=True, output=0),
        case((9, 4, 11, 12), *BATCH[1:], fix_gamma=False),
    ],
    "LayerNorm": [
        case(CUBE, (4,), (4,), orders=3),
        case(CUBE, (3,), (3,), axis=1, eps=0.1, output_mean_var=True, output=0),
        case((4,), (4,), (4,)),
        case(LARGE, LARGE[1:], LARGE[1:]),
    ],
    "InstanceNorm": [case(IMAGE, (4,), (4,)), case(CUBE, (3,), (3,), eps=0.1)],
    "GroupNorm": [
        case(IMAGE, (2,), (2,), num_groups=2),
        case(IMAGE, (4,), (4,), num_groups=2),
        case(CUBE, (3,), (3,), num_groups=3),
    ],
    "L2Normalization": [case(CUBE, mode=mode) for mode in ("instance", "channel", "spatial")],
    "LRN": [case(IMAGE, nsize=3, alpha=0.5), case(IMAGE, nsize=9, alpha=2, beta=0.4, knorm=1)],
    "Activation": [
        case(wide(*M), act_type=kind, orders=3)
        for kind in ("relu", "sigmoid", "softrelu", "softsign", "tanh")
    ],
    "LeakyReLU": [
        *(case(M, act_type=kind, orders=3) for kind in ("leaky", "elu", "selu", "gelu", "rrelu")),
        case(M, act_type="rrelu", training=False),
        *(case(CUBE, gamma, act_type="prelu") for gamma in [(1,), (3,), (1, 3, 4)]),
    ],
    "SoftmaxActivation": [case(CUBE), case(CUBE, mode="channel")],
    "softmax_cross_entropy": [case(M, [3, 0, 3], orders=3)],
}

LENGTHS = {"use_sequence_length": True}
REGIONS = [[1, 0.3, 0.6, 4.2, 3.1], [0, -1, 1, 7, 2.5], [1, 2, 2, 2.2, 2.4]]


def recurrent(mode, parameters, *states, num_layers=1, **more):
    inputs = (3, 2, 3), (parameters,), *states
    return case(*inputs, mode=mode, state_size=2, num_layers=num_layers, orders=1, **more)


SEQUENCES_AND_IMAGES = {
    **each(
        "SequenceMask SequenceLast SequenceReverse",
        case(CUBE),
        case(CUBE, [2, 1, 2], **LENGTHS),
        case(CUBE, [3, 2], axis=1, **LENGTHS),
    ),
    "RNN": [
        recurrent("rnn_tanh", 14, (1, 2, 2)),
        recurrent("rnn_relu", 26, (2, 2, 2), num_layers=2, p=0.2, state_outputs=True),
        recurrent(
            "gru",
            180,
            (4, 2, 2),
            [3, 2],
            num_layers=2,
            bidirectional=True,
            state_outputs=True,
            **LENGTHS,
        ),
        recurrent("lstm", 56, (1, 2, 2), (1, 2, 2), state_outputs=True, output=2),
        recurrent(
            "lstm", 56, (1, 2, 2), (1, 2, 2), lstm_state_clip_min=-0.2, lstm_state_clip_max=0.3
        ),
        recurrent("lstm", 50, (1, 2, 1), (1, 2, 2), projection_size=1, state_outputs=True),
    ],
    "UpSampling": [
        case(IMAGE, scale=2, sample_type="nearest"),
        case((1, 2, 2, 3), (1, 1, 1, 1), scale=2, sample_type="nearest"),
        case((1, 2, 2, 3), (1, 2, 2, 1), scale=3, sample_type="nearest", multi_input_mode="sum"),
        case(IMAGE, (4, 1, 4, 4), scale=2, sample_type="bilinear"),
    ],
    "_contrib_BilinearResize2D": [
        case(IMAGE, height=8, width=4),
        case(IMAGE, scale_height=0.5, scale_width=1.5, align_corners=False),
        case(IMAGE, FIXED[None, None], mode="like"),
    ],
    "_contrib_AdaptiveAvgPooling2D": [case(IMAGE), case(IMAGE, output_size=(3, 8))],
    "_contrib_boolean_mask": [case(M, [1, 0, 1]), case(M, [0, 2, 0, 1], axis=1)],
    "_contrib_box_nms": [
        case((2, 9, 6), topk=5),
        case(positive(9, 6), in_format="center", overlap_thresh=0.3),
    ],
    "_contrib_ROIAlign": [
        case(IMAGE, REGIONS, pooled_size=(2, 3), spatial_scale=1, orders=1),
        case(
            IMAGE,
            REGIONS,
            pooled_size=(2, 2),
            spatial_scale=0.5,
            sample_ratio=2,
            position_sensitive=True,
            aligned=True,
            orders=1,
        ),
    ],
}

PIXELS = positive(4, 5, 3)
PICTURES = {
    "_image_normalize": [case((3, 4, 5), mean=(1, 2, 3), std=(2, 3, 4))],
    "_image_resize": [case((2, 4, 5, 3), size=(3, 3), interp=interp) for interp in range(5)],
    "_cvimresize": [case(PIXELS, w=7, h=3)],
    "_image_crop": [case(PIXELS, x=1, y=2, width=3, height=1)],
    **each("_image_flip_left_right _image_random_flip_left_right", case(PIXELS)),
    **each("_image_flip_top_bottom _image_random_flip_top_bottom", case(PIXELS)),
    **each(
        " ".join(f"_image_random_{x}" for x in ("brightness", "contrast", "saturation", "hue")),
        case(PIXELS, min_factor=0.2, max_factor=0.9),
    ),
    "_image_random_color_jitter": [
        case(PIXELS, brightness=0.1, contrast=0.2, saturation=0.3, hue=0.4)
    ],
    "_image_adjust_lighting": [case(PIXELS, alpha=(0.01, 0.2, 0.3))],
    "_image_random_lighting": [case(PIXELS)],
}

DIFFERENTIABLE = ELEMENTWISE | REDUCTIONS | PRODUCTS | MOVES | LAYERS | SEQUENCES_AND_IMAGES
DIFFERENTIABLE |= PICTURES

# Their result is float32, too coarse for differences. `loss` is the same function in NumPy.
ROUNDED = {"_image_to_tensor": [case(PIXELS, loss=lambda x: x.transpose(2, 0, 1) / 255)]}


def log_softmax(x, axis=-1):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def surprise(x, label, axis=-1):
    """The cross-entropy of each label."""
    positions = np.expand_dims(label.astype(int), axis)
    return -np.take_along_axis(log_softmax(x, axis), positions, axis).squeeze(axis)


def smoothed(x, label):
    wanted = np.where(np.arange(4) == label[:, None], 0.7, 0.1)
    return -(wanted * log_softmax(x)).sum()


def hinge(x, label, margin):
    return np.maximum(0, margin - np.where(np.arange(4) == label[:, None], x, -x))


CLASSES, MAP = [3, 0, 1], [[0, 2, 1, 1], [2, 2, 0, 1]]
SHARES = FIXED / FIXED.sum(1, keepdims=True)
IGNORING = {"use_ignore": True, "ignore_label": 1, "normalization": "valid"}

# Their gradient is that of a loss, and takes no notice of what arrives from above.
HEADS = {
    "SoftmaxOutput": [
        case(M, CLASSES, loss=lambda x, t: surprise(x, t).sum()),
        case(
            M,
            CLASSES,
            normalization="batch",
            grad_scale=2,
            loss=lambda x, t: 2 * surprise(x, t).mean(),
        ),
        case(M, CLASSES, **IGNORING, loss=lambda x, t: surprise(x, t)[t != 1].mean()),
        case(M, CLASSES, smooth_alpha=0.3, loss=smoothed),
        case(M, SHARES, loss=lambda x, t: -(t * log_softmax(x)).sum()),
        case(CUBE, MAP, multi_output=True, loss=lambda x, t: surprise(x, t, 1).mean(1).sum()),
        case(
            CUBE,
            MAP,
            multi_output=True,
            **IGNORING,
            loss=lambda x, t: surprise(x, t, 1)[t != 1].mean(),
        ),
        case((2, 4, 3), MAP, preserve_shape=True, loss=lambda x, t: surprise(x, t).sum()),
    ],
    "LinearRegressionOutput": [
        case(M, FIXED, grad_scale=3, loss=lambda x, t: 1.5 * ((x - t) ** 2).mean(1).sum()),
        case((3, 1), CLASSES, loss=lambda x, t: 0.5 * ((x[:, 0] - t) ** 2).sum()),
    ],
    "MAERegressionOutput": [case(wide(*M), FIXED, loss=lambda x, t: abs(x - t).mean(1).sum())],
    "LogisticRegressionOutput": [
        case(M, SHARES, loss=lambda x, t: (np.logaddexp(0, x) - t * x).mean(1).sum())
    ],
    "SVMOutput": [
        case(wide(*M), CLASSES, loss=lambda x, t: (hinge(x, t, 1) ** 2).sum()),
        case(
            M,
            CLASSES,
            margin=0.3,
            use_linear=True,
            regularization_coefficient=2,
            loss=lambda x, t: 2 * hinge(x, t, 0.3).sum(),
        ),
    ],
    "make_loss": [case(M, loss=np.sum)],
    "MakeLoss": [
        case(M, grad_scale=2, loss=lambda x: 2 * x.sum()),
        case(M, normalization="batch", loss=lambda x: x.sum() / 3),
        case(
            M, normalization="valid", valid_thresh=-0.5, loss=lambda x: x.sum() / (x > -0.5).sum()
        ),
    ],
}

COMPARISONS = "equal not_equal greater greater_equal lesser lesser_equal"
COMPARISONS += " logical_and logical_or logical_xor"
DISTRIBUTIONS = {"uniform": 2, "normal": 2, "exponential": 1, "gamma": 2, "poisson": 1}
DISTRIBUTIONS |= {"negative_binomial": 2, "generalized_negative_binomial": 2}
PARAMETERS = [FIXED / 3, FIXED / 2.5]


def spelled(pattern, names):
    return " ".join(map(pattern.format, names))


def update(arrays, **attributes):
    return case(*[FIXED] * arrays, **attributes)


ZERO_GRADIENT = {
    **each(
        """zeros_like ones_like shape_array size_array logical_not isnan isinf isfinite sign round
        rint fix trunc floor ceil invert stop_gradient any all argmax argmin argmax_channel
        argsort _contrib_arange_like _contrib_getnnz""",
        case(FIXED),
    ),
    **each(spelled("broadcast_{0} _{0}", COMPARISONS.split()), case(FIXED, FIXED[::-1])),
    **each(spelled("_{}_scalar", COMPARISONS.split()), case(FIXED, scalar=1)),
    **each("_floor_divide _contrib_allclose _contrib_box_iou", case(FIXED, FIXED[::-1])),
    **each("_floor_divide_scalar _rfloor_divide_scalar", case(FIXED, scalar=0.7)),
    **each("_bitwise_and _bitwise_or _bitwise_xor", case(WHOLE, WHOLE), case(FIXED, FIXED)),
    **each("_bitwise_and_scalar _bitwise_or_scalar _bitwise_xor_scalar", case(WHOLE, scalar=3)),
    **each("one_hot", case(CLASSES, depth=4)),
    **each("ravel_multi_index unravel_index", case([[1, 2], [0, 1]], shape=M)),
    **each(spelled("_random_{}_like", DISTRIBUTIONS), case(FIXED)),
    **{f"sample_{name}": [case(*PARAMETERS[:count])] for name, count in DISTRIBUTIONS.items()},
    **each("sgd_update signsgd_update", update(2, lr=0.1)),
    **each(
        "mp_sgd_update sgd_mom_update nag_mom_update rmsprop_update signum_update",
        update(3, lr=0.1),
    ),
    **each("mp_sgd_mom_update mp_nag_mom_update adam_update ftrl_update", update(4, lr=0.1)),
    **each("_sparse_adagrad_update", update(3, lr=0.1)),
    **each("rmspropalex_update", update(5, lr=0.1)),
    **each("ftml_update", update(5, lr=0.1, t=1)),
    **each("_adamw_update", case(*[FIXED] * 4, [1], lr=0.1, eta=1)),
    **each("_mp_adamw_update", case(*[FIXED] * 5, [1], lr=0.1, eta=1)),
    **each("multi_sgd_update", update(2, lrs=[0.1], wds=[0])),
    **each("multi_mp_sgd_update multi_sgd_mom_update", update(3, lrs=[0.1], wds=[0])),
    **each("multi_mp_sgd_mom_update", update(4, lrs=[0.1], wds=[0])),
}

NO_ARRAY_INPUT = [
    *("_zeros", "_ones", "_full", "_arange", "_linspace", "_eye", "random_randint"),
    "_sample_unique_zipfian",
    *(f"random_{name}" for name in DISTRIBUTIONS),
]
