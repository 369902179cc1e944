"""The entries of gradient_cases.py for the contributed and the superseded operators."""

import numpy as np
from gradient_cases import BATCH, FIXED, IMAGE, M, Uniform, case, each, positive

REGIONS = [[1, 0, 1, 4, 3], [0, 2, 2, 9, 9]]
SENSITIVE = {"spatial_scale": 0.9, "output_dim": 2, "pooled_size": 3, "group_size": 2}
WINDOW = {"kernel": (2, 3), "stride": (2, 1), "pad": (1, 0), "num_filter": 2}
BOXES = [[[0, 0, 2, 3], [1, 2, 4, 3]]]
HAWKES = [[[0, 1, 2], [1, 0, 0]], [[1, 2, 1, 1], [2, 1, 3, 1]], [[0, 2, 0, 0], [1, 1, 0, 2]]]
BYTES, ENDS = np.arange(-60, 60, 5, "int8").reshape(1, 2, 3, 4), [[-1], [2]]
CALIBRATED = {"min_calib_range": -2, "max_calib_range": 3}
LSTM = {"state_size": 1, "num_layers": 1, "mode": "lstm"}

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
    "_contrib_fft": [case(M)],
    "_contrib_ifft": [case(M)],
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
    "_contrib_calibrate_entropy": [
        case([1, 4, 9, 5, 2], [-5, -3, -1, 1, 3, 5], num_quantized_bins=3)
    ],
    "_contrib_quantize": [case(FIXED, *ENDS)],
    **each("_contrib_quantize_v2 _contrib_quantize_asym", case(FIXED), case(FIXED, **CALIBRATED)),
    **each("_contrib_dequantize _contrib_quantized_flatten", case(BYTES, *ENDS)),
    "_contrib_requantize": [case(BYTES.astype("int32"), *ENDS)],
    "_contrib_quantized_act": [case(BYTES, *ENDS, act_type="relu")],
    "_contrib_quantized_pooling": [case(BYTES, *ENDS, kernel=(2, 2), pool_type="avg")],
    "_contrib_quantized_concat": [case(BYTES, BYTES, *ENDS, [0], [5])],
    "_contrib_quantized_batch_norm": [case(BYTES, *[[1, 2]] * 4, *ENDS, **CALIBRATED)],
    **each(
        "_contrib_quantized_elemwise_add _contrib_quantized_elemwise_mul",
        case(BYTES, BYTES, *ENDS * 2),
        case(BYTES, BYTES, *ENDS * 2, **CALIBRATED),
    ),
    "_contrib_quantized_embedding": [case([2, 0], BYTES[0, 0], *ENDS, input_dim=3, output_dim=4)],
    "_contrib_quantized_conv": [
        case(BYTES, BYTES[..., :2], *ENDS * 2, kernel=(3, 2), num_filter=1, no_bias=True)
    ],
    "_contrib_quantized_fully_connected": [
        case(BYTES[0, 0], BYTES[0, 1], BYTES[0, 0, :, 0], *ENDS * 3, num_hidden=3)
    ],
    "_contrib_quantized_rnn": [
        case(BYTES[0], np.linspace(0, 0.5, 28), *[np.ones((1, 3, 1))] * 2, [50], [3], **LSTM)
    ],
}
