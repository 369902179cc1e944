"""As mxnet_calls.py, for the contributed and the superseded operators."""

import numpy as np
from mxnet_calls import corners, floats, normal, positive, rng, uniform


def layers():
    calls = []
    for call in [
        # MXNet takes the moving statistics of this one only in a graph.
        "CachedOp(sym.BatchNorm_v1(sym.var('x'), {}))(*x)",
        "contrib.SyncBatchNorm(*x, {}, key='a')",
    ]:
        for options in "momentum=0.7", "use_global_stats=True, eps=0.1":
            inputs = normal(3, 4, 5, 2), normal(4), normal(4), normal(4), positive(4)
            calls += [(call.format(f"fix_gamma=False, {options}"), *inputs)]
    window = "kernel=(3, 2), stride=(2, 1), pad=(1, 1)"
    for kind in "max", "avg", "sum":
        for options in window, f"{window}, pooling_convention='full'", "global_pool=True":
            calls += [(f"Pooling_v1(*x, pool_type='{kind}', {options})", normal(2, 3, 8, 5))]
    calls += [("Pooling(*x, kernel=(2, 2), stride=(2, 1, 3), pad=(1, 0, 1))", normal(2, 3, 6, 5))]
    calls += [("Pooling(*x, kernel=(3,), pad=(1, 0), pool_type='avg')", normal(2, 3, 6))]
    window += ", num_filter=6, num_group=2"
    images, parameters = normal(2, 4, 7, 5), (normal(6, 2, 3, 2), normal(6))
    calls += [(f"Convolution_v1(*x, {window})", images, *parameters)]
    window += ", dilate=(1, 2), num_deformable_group=2"
    # A layer starts with offsets of zero, which put every sample on a pixel.
    for offsets in normal(2, 24, 4, 5), np.zeros((2, 24, 4, 5), "float32"):
        calls += [(f"contrib.DeformableConvolution(*x, {window})", images, offsets, *parameters)]
    # On a CPU, MXNet has no gradient for the form with a mask.
    inputs = images, normal(2, 24, 4, 5), uniform(0, 1, 2, 12, 4, 5), *parameters
    return calls, [(f"contrib.ModulatedDeformableConvolution(*x, {window})", *inputs)]


def regions():
    rois = floats(np.concatenate([rng.integers(0, 2, (20, 1)), 40 * corners(20) - 5], 1))
    images, sizes = normal(2, 36, 13, 16), "spatial_scale=0.37, output_dim=4"
    deformable = f"contrib.DeformablePSROIPooling(*x, {sizes}, group_size=3, sample_per_part=2"
    return [
        (f"contrib.PSROIPooling(*x, {sizes}, pooled_size=3)", images, rois),
        (f"contrib.PSROIPooling(*x, {sizes}, pooled_size=5, group_size=3)", images, rois),
        (f"{deformable}, pooled_size=3, no_trans=True)", images, rois),
        (
            f"{deformable}, pooled_size=4, part_size=2, trans_std=0.1)",
            images,
            rois,
            normal(20, 4, 2, 2),
        ),
    ]


def small():
    process = positive(3, 2), uniform(0.1, 0.9, 2), positive(2)
    # MXNet refuses to differentiate the events, so they are part of the call.
    marks = f"nd.array({rng.integers(0, 2, (3, 6)).tolist()}, dtype='int32')"
    events = f"nd.array({uniform(0, 1, 3, 6).tolist()}), {marks}, *nd.array([[6, 0, 3], [7, 2, 5]])"
    hawkes = f"contrib.hawkesll(*x, nd.array({positive(3, 2).tolist()}), {events})"
    return [
        ("contrib.index_copy(*x)", normal(5, 2, 3), floats([4, 0]), normal(2, 2, 3)),
        ("contrib.quadratic(*x, a=2, b=-0.5, c=3)", normal(3, 4)),
        ("contrib.gradientmultiplier(*x, scalar=-0.3)", normal(3, 4)),
        ("contrib.round_ste(*x)", floats([-1.5, -0.2, 0.5, 2.5, 2.7])),
        ("contrib.sign_ste(*x)", floats([-1.5, 0, 0.5])),
        (f"{hawkes}[0]", *process),
    ], [(hawkes, *process)]


def detectors():
    scores = floats(rng.integers(0, 9, (3, 6, 4)))  # Many are equal.
    calls = [
        ("contrib.bipartite_matching(*x, threshold=3)", scores),
        ("contrib.bipartite_matching(*x, threshold=0.3, is_ascend=True)", normal(2, 2, 3, 7)),
        ("contrib.index_array(*x)", normal(2, 3, 4)),
        ("contrib.index_array(*x, axes=(-1, 0, 0))", normal(2, 3, 4)),
        ("contrib.box_decode(*x, std0=0.1, std3=2, clip=0.5)", normal(2, 5, 4), positive(1, 5, 4)),
        ("contrib.box_decode(*x, format='corner')", normal(2, 5, 4), floats(corners(1, 5))),
    ]
    samples, matches = rng.integers(-1, 2, (2, 7)), rng.integers(0, 3, (2, 7))
    inputs = samples, matches, corners(2, 7), corners(2, 3), normal(4), positive(4)
    calls += [("contrib.box_encode(*x)", *map(floats, inputs))]
    for name, images in [
        ("Proposal", [[90, 112, 1]]),
        ("MultiProposal", [[96, 70, 2], [50, 99, 1]]),
    ]:
        count = len(images)
        inputs = uniform(0, 1, count, 12, 6, 7), normal(count, 24, 6, 7) / 3, floats(images)
        for options in [
            "rpn_post_nms_top_n=20, output_score=True",
            "rpn_pre_nms_top_n=30, rpn_post_nms_top_n=40, threshold=0.4, iou_loss=True",
            "rpn_pre_nms_top_n=-1, rpn_min_size=30, output_score=True",
        ]:
            calls += [(f"contrib.{name}(*x, scales=(1, 3), {options})", *inputs)]
    turned = [rng.integers(0, 2, (9, 1)), uniform(0, 25, 9, 4), uniform(-180, 180, 9, 1)]
    inputs = normal(2, 3, 10, 12), floats(np.concatenate(turned, 1))
    for samples in -1, 2:
        calls += [(f"contrib.RROIAlign(*x, (2, 3), 0.5, {samples})", *inputs)]
    update = (
        "contrib.group_adagrad_update(x[0], x[1].tostype('row_sparse'), x[2], lr=0.1, "
        "rescale_grad=2, clip_gradient=1.5, out=x[0])"
    )
    return [*calls, (update, normal(3, 4), normal(3, 4) * floats([[1], [0], [1]]), positive(3, 1))]


SMALL, LAYERS = small(), layers()
DIFFERENTIATED = [*SMALL[0], *LAYERS[0], *regions()]
CONSTANT = [*SMALL[1], *LAYERS[1], *detectors()]
