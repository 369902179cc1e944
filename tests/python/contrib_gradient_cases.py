"""The entries of gradient_cases.py for the contributed and the superseded operators."""

import numpy as np
from gradient_cases import BATCH, FIXED, IMAGE, M, Uniform, case, each, positive

REGIONS = [[1, 0, 1, 4, 3], [0, 2, 2, 9, 9]]
SENSITIVE = {"spatial_scale": 0.9, "output_dim": 2, "pooled_size": 3, "group_size": 2}
WINDOW = {"kernel": (2, 3), "stride": (2, 1), "pad": (1, 0), "num_filter": 2}
BOXES = [[[0, 0, 2, 3], [1, 2, 4, 3]]]
HAWKES = [[[0, 1, 2], [1, 0, 0]], [[1, 2, 1, 1], [2, 1, 3, 1]], [[0, 2, 0, 0], [1, 1, 0, 2]]]

CONTRIB = {
    **each(
        "BatchNorm_v1 _contrib_BatchNormWithReLU",
        case(*BATCH, fix_gamma=False),
        case(*BATCH, fix_gamma=False, training=False),
    ),
    "_contrib_SyncBatchNorm": [case(*BATCH, fix_gamma=False, key="a")],
    "Convolution_v1": [case(IMAGE, (2, 4, 2, 3), (2,), **WINDOW)],
    "Pooling_v1": [
        case(IMAGE, kernel=(2, 3), stride=(2, 2), pad=(1, 1), pool_type=kind)
        for kind in ("max", "avg", "sum")
    ],
    "_contrib_DeformableConvolution": [
        case(
            IMAGE, (2, 24, 3, 4), (2, 2, 2, 3), (2,), num_group=2, num_deformable_group=2, **WINDOW
        )
    ],
    "_contrib_ModulatedDeformableConvolution": [
        case(IMAGE, (2, 12, 3, 4), (2, 6, 3, 4), (2, 4, 2, 3), no_bias=True, **WINDOW)
    ],
    "_contrib_PSROIPooling": [case((2, 8, 5, 6), REGIONS, **SENSITIVE)],
    "_contrib_DeformablePSROIPooling": [
        case((2, 8, 5, 6), REGIONS, (2, 4, 3, 3), sample_per_part=2, trans_std=0.2, **SENSITIVE),
        case((2, 8, 5, 6), REGIONS, no_trans=True, **SENSITIVE),
    ],
    "_contrib_RROIAlign": [
        case(
            IMAGE, [[1, 2, 2, 5, 3, 30], [0, 4, 1, 2, 7, -80]], pooled_size=(2, 3), spatial_scale=1
        )
    ],
    "_contrib_index_copy": [case(M, [2, 0], (2, 4))],
    "_contrib_quadratic": [case(M, a=2, b=-1, c=3)],
    "_contrib_count_sketch": [case(M, [[0, 2, 2, 1]], [[1, -1, 1, 1]], out_dim=5)],
    "_contrib_hawkesll": [
        case(
            positive(2, 3), Uniform((3,), 0.1, 0.9), positive(3), *HAWKES, [4, 2], [9, 7], output=0
        )
    ],
}

# Each has the gradient of the function that is given as `loss`.
SURROGATES = {
    **each("_contrib_round_ste _contrib_sign_ste", case(M, loss=lambda x: x)),
    "_contrib_gradientmultiplier": [case(M, scalar=-2.5, loss=lambda x: -2.5 * x)],
}

CONTRIB_WITH_ZERO_GRADIENT = {
    "_contrib_index_array": [case(FIXED), case(FIXED, axes=(-1,))],
    "_contrib_bipartite_matching": [case(FIXED, threshold=0.5)],
    "_contrib_box_encode": [case([[1, 0]], [[1, 0]], BOXES, BOXES, [0, 0, 1, 1], [1, 1, 2, 2])],
    "_contrib_box_decode": [case(FIXED[None, :2], BOXES, format="corner")],
    **each(
        "_contrib_Proposal _contrib_MultiProposal",
        case(
            np.linspace(0, 1, 60).reshape(1, 4, 3, 5),
            np.linspace(0, 0.4, 120).reshape(1, 8, 3, 5),
            [[48, 80, 1]],
            scales=(1, 2),
            ratios=(1,),
            rpn_post_nms_top_n=6,
            rpn_min_size=2,
        ),
    ),
    "_contrib_group_adagrad_update": [case(FIXED, FIXED, [[1], [2], [3]], lr=0.1)],
}
