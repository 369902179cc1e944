"""Calls that test_real_mxnet.py makes in both libraries, each with its inputs."""

import itertools

import numpy as np

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape).astype("float32")


def uniform(low, high, *shape):
    return rng.uniform(low, high, shape).astype("float32")


def positive(*shape):
    return uniform(0.5, 2, *shape)


def floats(values):
    return np.array(values, "float32")


def corners(*shape):
    starts = uniform(0, 0.6, *shape, 2)
    return np.concatenate([starts, starts + uniform(0.1, 0.5, *shape, 2)], -1)


def images():
    calls = [
        ("GridGenerator(*x, transform_type='affine', target_shape=(4, 5))", normal(3, 6)),
        ("GridGenerator(*x, transform_type='warp')", normal(2, 2, 4, 5)),
        ("BilinearSampler(*x)", normal(2, 3, 5, 6), normal(2, 2, 7, 4)),
        ("BilinearSampler(*x)", normal(2, 8, 20, 30), uniform(-1.2, 1.2, 2, 2, 25, 35)),
        (
            "SpatialTransformer(*x, target_shape=(4, 7), transform_type='affine', "
            "sampler_type='bilinear')",
            normal(2, 3, 5, 6),
            uniform(-0.3, 0.3, 2, 6),
        ),
        ("Crop(*x, num_args=1, offset=(1, 2), h_w=(3, 4))", normal(2, 3, 5, 6)),
        ("Crop(*x, num_args=2, center_crop=True)", normal(2, 3, 7, 6), normal(1, 1, 4, 3)),
    ]
    rois = np.concatenate([rng.integers(0, 2, (60, 1)), 60 * corners(60) - 8], 1).round()
    for bins, scale in ((7, 7), 0.5), ((2, 3), 0.3):
        calls += [(f"ROIPooling(*x, {bins}, {scale})", normal(2, 3, 20, 24), floats(rois))]
    for options in [
        "max_displacement=2, pad_size=2",
        "kernel_size=3, max_displacement=3, stride1=2, stride2=2, pad_size=1",
        "stride1=3, is_multiply=False",
    ]:
        calls += [(f"Correlation(*x, {options})", normal(2, 3, 10, 12), normal(2, 3, 10, 12))]
    for size, window, columns in [
        ((9, 2), "kernel=(3, 2), stride=(2, 1)", (12, 4)),
        ((6, 7), "kernel=(2, 3), stride=(1, 2), dilate=(2, 1), pad=(1, 2)", (12, 30)),
    ]:
        calls += [(f"im2col(*x, {window})", normal(3, 2, *size))]
        calls += [(f"col2im(*x, output_size={size}, {window})", normal(3, *columns))]
    return calls


def classification():
    labels = floats([[1, 2, 2, 4], [3, 3, 0, 0], [0, 0, 0, 0], [4, 0, 0, 0]])
    steps, counts = floats([12, 3, 5, 9]), floats([3, 2, 0, 1])
    return [
        ("CTCLoss(*x)", normal(12, 4, 5), labels),
        ("CTCLoss(*x, blank_label='last')", normal(12, 4, 5), labels - 1),
        ("ctc_loss(*x, use_data_lengths=True)", normal(12, 4, 5), labels, steps),
        (
            "ctc_loss(*x[:2], label_lengths=x[2], use_label_lengths=True)",
            normal(12, 4, 5),
            labels,
            counts,
        ),
        ("contrib.ctc_loss(*x, True, True)", normal(12, 4, 5), labels, steps, counts),
    ]


def densities():
    counts, shares = floats(rng.integers(0, 6, (2, 3, 4))), uniform(0.2, 0.8, 2, 3)
    arguments = {
        "uniform": (positive(2, 3, 4), -positive(2, 3), 2 + positive(2, 3)),
        "normal": (normal(2, 3, 4), normal(2), positive(2)),
        "exponential": (positive(2, 3), positive(2, 3)),
        "gamma": (positive(2, 3, 4), positive(2, 3), positive(2, 3)),
        "poisson": (counts, positive(2, 3)),
        "negative_binomial": (counts, 2 * positive(2, 3), shares),
        "generalized_negative_binomial": (counts, positive(2, 3), shares),
        "dirichlet": (floats(rng.dirichlet([2] * 4, (2, 3))), positive(2, 4)),
    }
    return [
        (f"random_pdf_{name}(*x, is_log={is_log})", *inputs)
        for name, inputs in arguments.items()
        for is_log in (False, True)
    ]


def detectors():
    calls = [
        ("contrib.MultiBoxPrior(*x, (0.7, 0.3), (2, 1, 0.5), True)", normal(2, 3, 4, 6)),
        ("contrib.MultiBoxPrior(*x, steps=(0.1, 0.2), offsets=(0.3, 0))", normal(2, 3, 4, 6)),
    ]
    labels = np.concatenate([floats(rng.integers(0, 3, (4, 6, 1))), corners(4, 6)], 2)
    labels[0, 1] = labels[0, 2]
    labels[1, 2:] = labels[2] = -1
    for anchors, options in [
        (200, ""),
        (4, "overlap_threshold=0, variances=(1, 2, 3, 4)"),
        (200, "overlap_threshold=0.6, ignore_label=-2, negative_mining_ratio=2.5"),
    ]:
        inputs = corners(1, anchors), labels, normal(4, 4, anchors)
        calls += [(f"contrib.MultiBoxTarget(*x, {options})", *inputs)]
    for options in [
        "",
        "threshold=0.7, nms_threshold=0.3, force_suppress=True, clip=False",
        "threshold=0.6, nms_topk=20, variances=(0.1, 0.2, 0.3, 0.4)",
        "threshold=0.9, nms_topk=70",
        "threshold=0.6, nms_threshold=0",
    ]:
        inputs = uniform(0, 1, 2, 4, 90), normal(2, 360), corners(1, 90)
        calls += [(f"contrib.MultiBoxDetection(*x, {options})", *inputs)]
    return calls


def weights(count, state=0, mixed=False):
    """For each of `count` weights: itself, its gradient, any state, and its float32 original."""
    arrays = []
    for size in range(3, 3 + count):
        weight, low = normal(size, 2), "float16" if mixed else "float32"
        arrays += [weight.astype(low), normal(size, 2).astype(low)]
        arrays += [positive(size, 2) for _ in range(state)] + [weight] * mixed
    return arrays


def updates():
    calls = [
        ("multi_sum_sq(*x, num_arrays=2)", normal(3, 4), normal(9000)),
        (
            "multi_lars(*x, 0.1, 0.01, 0.5)",
            positive(3),
            floats([2, 0, 3]),
            floats([4, 5, 0]),
            positive(3),
        ),
        ("reset_arrays(*x, num_arrays=2)", normal(3), normal(2, 2)),
    ]
    for bounds, norms in (
        ("", (2, 3)),
        ("lower_bound=3", (2, 5)),
        ("upper_bound=1", (2, 5)),
        ("", (0, 3)),
    ):
        calls += [(f"lamb_update_phase2(*x, 0.1, {bounds})", *weights(1), *floats(norms)[:, None])]
    scaled = "rescale_grad=0.7, clip_gradient=0.8"
    for mixed, flag in itertools.product([False, True], repeat=2):
        mp, mom, each = "mp_" * mixed, "mom_" * flag, 4 + mixed
        lists = f"*(x[at : 2 * {each} : {each}] for at in range({each}))"
        out, step = f"out=x[: 2 * {each} : {each}]", 2 + flag + mixed
        calls += [
            (
                f"{mp}lamb_update_phase1(*x, t=3, wd=0.1, bias_correction={flag}, {scaled})",
                *weights(1, 2, mixed),
            ),
            (
                f"preloaded_multi_{mp}sgd_{mom}update(*x, "
                f"out=x[:-2:{step}], num_weights=2, {scaled}{', momentum=0.9' * flag})",
                *weights(2, flag, mixed),
                positive(2),
                positive(2),
            ),
            (
                f"contrib.multi_{mp}lamb_update({lists}, [1, 4], [0.1, 0.2], [0, 0.3], "
                f"bias_correction={flag}, upper_bound=2, {scaled}, {out})",
                *weights(2, 2, mixed),
            ),
        ]
        if flag:
            numbers = "0.5, [0.1, 0.2], [0, 0.3], [1, 0.5], beta1=0.7"
            call = f"contrib.multi_{mp}adamw_update({lists}, {numbers}, {out})"
            calls += [(call, *weights(2, 2, mixed))]
    return calls


def others():
    values, half = floats(rng.integers(-12, 40, 5000)) / 10, normal(3).astype("float16")
    calls = [
        ("histogram(*x, bins=30, range=(-1, 2))", values.round(0) + uniform(0.01, 0.09, 5000)),
        ("histogram(*x, bins=8, range=(0, 2))", values),
        ("histogram(*x, bins=2, range=(1, 1))", values),
        ("histogram(*x, bins=7)", normal(50, 3)),
        ("histogram(*x)", values, floats([-1, 0, 0.3, 1, 2.5, 4.5])),
        ("_internal._grad_add(*x)", normal(3), normal(3)),
        ("all_finite(*x)", normal(4, 3)),
        ("all_finite(x[0], init_output=False, out=x[1])", normal(4), floats([0])),
        ("multi_all_finite(*x, num_arrays=2)", normal(4), floats([1, np.inf])),
        ("amp_cast(*x, dtype='float16')", normal(3)),
        ("amp_cast(*x, dtype='float16')", np.arange(3, dtype="int32")),
        ("amp_cast(*x, dtype='float32')", rng.normal(size=3)),
    ]
    for narrow in False, True:
        call = f"amp_multicast(*x, num_outputs=3, cast_narrow={narrow})"
        calls += [(call, half, normal(2), np.arange(3, dtype="int32"))]
    return calls


DIFFERENTIATED = [
    *images(),
    *classification(),
    *densities(),
    ("contrib.div_sqrt_dim(*x)", normal(2, 5)),
    ("contrib.interleaved_matmul_selfatt_qk(*x, heads=2)", normal(5, 3, 24)),
    ("contrib.interleaved_matmul_selfatt_valatt(*x, heads=2)", normal(5, 3, 24), normal(6, 5, 5)),
    ("contrib.interleaved_matmul_encdec_qk(*x, heads=2)", normal(5, 3, 8), normal(7, 3, 16)),
    ("contrib.interleaved_matmul_encdec_valatt(*x, heads=2)", normal(7, 3, 16), normal(6, 5, 7)),
    ("_internal._identity_with_attr_like_rhs(*x)", normal(3), normal(3)),
    ("_internal._rnn_param_concat(*x, dim=0)", normal(3), normal(4)),
]
CONSTANT = [*detectors(), *updates(), *others()]
