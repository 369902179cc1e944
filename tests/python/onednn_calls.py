"""As mxnet_calls.py, for the operators whose results in MXNet are those of oneDNN."""

import itertools

import numpy as np
from mxnet_calls import floats, normal, positive, rng, uniform


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def ends(*values):
    return [floats([value]) for value in values]


def conversions():
    x, sums = normal(3, 40), integers("int32", 50) // 500
    ranges = ["", "min_calib_range=-1, max_calib_range=2", "min_calib_range=0, max_calib_range=1.5"]
    calls = [(f"quantize_asym(*x, {it})", normal(2, 3, 8)) for it in ranges]
    for dtype, calibration in itertools.product(["int8", "uint8", "auto"], ranges):
        calls += [(f"quantize_v2(*x, '{dtype}', {calibration})", x)]
        calls += [(f"requantize(*x, '{dtype}', {calibration})", sums, *ends(-900, 900))]
    for dtype in "int8", "uint8":
        calls += [(f"quantize(*x, '{dtype}')", x, *ends(-1, 2))]
        calls += [(f"quantize_v2(*x, '{dtype}')", integers(dtype, 9))]
        calls += [("dequantize(*x)", integers(dtype, 30), *ends(-1, 2))]
    for values in normal(20000), normal(20000) ** 3, np.maximum(normal(20000), 0):
        counts, edges = np.histogram(values, 401, (-abs(values).max(), abs(values).max()))
        calls += [("calibrate_entropy(*x, 31)[0]", floats(counts), floats(edges))]
    return calls


def layers():
    signed, pair = integers("int8", 2, 4, 5, 6), ends(-1, 2, 0, 5)
    statistics = normal(4), normal(4), uniform(-1, 1, 4), positive(4)
    calibration = "min_calib_range=-3, max_calib_range=6"
    calls = [
        ("act(*x, 'relu')", signed, *pair[:2]),
        ("flatten(*x)", signed, *pair[:2]),
        ("embedding(*x, 4, 5)", floats([[3, 0], [1, 1]]), integers("int8", 4, 5), *pair[:2]),
        (f"batch_norm(*x, fix_gamma=False, {calibration})", signed, *statistics, *pair[:2]),
    ]
    for dtype in "int8", "uint8":
        x, y = integers(dtype, 2, 4, 5, 6), integers(dtype, 2, 4, 5, 6)
        # Small weights keep oneDNN's sums of two products within their 16 bits.
        parameters = integers("int8", 3, 120) // 4, integers("int8", 3)
        calls += [
            ("pooling(*x, (3, 2), pad=(1, 0))", x, *pair[:2]),
            ("pooling(*x, (3, 3), 'avg', stride=(2, 1))", x, *pair[:2]),
            ("concat(*x, num_args=2, dim=1)", x, signed, *pair),
            # With other ranges, MXNet rounds each operand before it adds them.
            (f"elemwise_add(*x, {calibration})", x // 2, y // 4, *ends(-1, 6, 0, 12)),
            ("fully_connected(*x, num_hidden=3)", x, *parameters, *ends(0, 2, -1, 1, -3, 3)),
        ]
    # MXNet's range for the sums is that of signed data, although it takes only unsigned.
    inputs = integers("uint8", 2, 4, 5, 6), integers("int8", 8, 4, 3, 2) // 4, *pair
    calls += [("conv(*x, kernel=(3, 2), pad=(1, 1), num_filter=8, no_bias=True)[0]", *inputs)]
    return [(f"quantized_{call}", *inputs) for call, *inputs in calls]


def products():
    """MXNet has `quantized_elemwise_mul` only in a graph."""
    inputs = integers("int8", 40), integers("int8", 40), *ends(-1, 2, 0, 5)
    return [
        (
            f"CachedOp(sym.contrib.quantized_elemwise_mul(*map(sym.var, 'abcdef'), {it}))(*x)",
            *inputs,
        )
        for it in ["", "enable_float_output=True", "min_calib_range=-10, max_calib_range=10"]
    ]


# Under oneDNN, MXNet leaves moving statistics as they are if they have gradients of their own.
RECTIFIED = "contrib.BatchNormWithReLU(*x, nd.zeros(4), nd.ones(4), fix_gamma=False)"
SCALED = normal(3, 4, 5, 2), normal(4), normal(4)

DIFFERENTIATED = [(RECTIFIED, *SCALED)]
CONSTANT = [(f"contrib.{call}", *inputs) for call, *inputs in conversions() + layers()]
CONSTANT += [(RECTIFIED, *SCALED), *products()]
