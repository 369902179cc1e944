"""`ndweave.np` on the GPU."""

import sys
import warnings

import ndweave as mx
from harness import GPU, INTEGERS, ROOT, agree, assert_alike, check, draw, with_gradients
from ndweave import np

sys.path.append(str(ROOT / "tests" / "python"))
import np_calls

CALLS_AT_ONCE = 8
GROUPS = {
    f"{dtype} from {first}": (calls[first : first + CALLS_AT_ONCE], dtype)
    for calls, dtype in [
        (np_calls.ANY_DTYPE, "float32"),
        (np_calls.NUMBERS, "int64"),
        (np_calls.FLOATS, "float64"),
    ]
    for first in range(0, len(calls), CALLS_AT_ONCE)
}


def arrays_in(result):
    if isinstance(result, list | tuple):
        return [array for item in result for array in arrays_in(item)]
    if isinstance(result, np.generic):
        return [np.array(result)]
    return [result] if isinstance(result, mx.nd.NDArray) else []


@check(GROUPS, share=0.06)
def calls(rng, calls, dtype):
    """Results stay on the device of the operands, with the CPU as the context."""
    operands = np_calls.operands(rng, dtype)
    for call in calls:
        on_cpu, on_gpu = (
            eval(
                call, {"np": np} | {name: np.array(it, device=at) for name, it in operands.items()}
            )
            for at in (mx.cpu(), GPU)
        )
        for want, got in zip(arrays_in(on_cpu), arrays_in(on_gpu), strict=True):
            assert got.device == GPU, call
            assert_alike(got.as_nd_ndarray(), want.as_nd_ndarray(), 4096, True, call)


def in_np(function):
    def call(*inputs):
        return [it.as_nd_ndarray() for it in function(*(x.as_np_ndarray() for x in inputs))]

    return call


@check(INTEGERS, share=0.2)
def shifts(rng, dtype):
    """Counts go from below zero to beyond the width."""
    counts = (np.arange(1100) % 75 - 3).astype(dtype).as_nd_ndarray()
    agree(in_np(lambda a, b: [a << b, a >> b]), draw(rng, 1100, dtype), counts)


@check(["float32", "float64"], share=0.3)
def functions_that_nd_lacks(rng, dtype):
    def functions(a, b):
        return [np.arctan2(a, b), np.logaddexp(a, b), np.copysign(a, b), np.cumprod(1 + a / 99, 1)]

    inputs = [draw(rng, (3, 700), dtype) for _ in "ab"]
    agree(with_gradients(in_np(functions)), *inputs, ulps=256, of_largest=True)


@check(["float32", "float64"], share=0.5)
def complex_numbers(rng, dtype):
    def functions(a, b):
        z = a + 1j * b
        results = [z * z.conj() + 2 * z, a / z, np.exp(z), np.sqrt(z), np.log(z), z.sum(1), z @ z.T]
        return [abs(z), np.angle(z), *(part for it in results for part in (it.real, it.imag))]

    inputs = [draw(rng, (3, 700), dtype) for _ in "ab"]
    agree(with_gradients(in_np(functions)), *inputs, ulps=256, of_largest=True)


@check(["float32", "float64"], share=0.5)
def fourier_transforms(rng, dtype):
    def filtered(x):
        return [np.fft.irfft2(np.fft.rfft2(x) * 1j), abs(np.fft.fft(x, axis=0))]

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        agree(with_gradients(in_np(filtered)), draw(rng, (7, 30), dtype), ulps=64, of_largest=True)
