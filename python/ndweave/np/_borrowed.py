"""Everyday functions that NumPy computes, on the host. They wait, and have no gradient."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy import errstate, get_printoptions, ndindex, printoptions, set_printoptions, seterr

from .._core import NDArray
from ._host import mapped, on_host

__all__ = [
    "array2string",
    "bartlett",
    "blackman",
    "errstate",
    "frombuffer",
    "fromfile",
    "fromiter",
    "gcd",
    "genfromtxt",
    "get_printoptions",
    "hamming",
    "hanning",
    "histogram2d",
    "histogramdd",
    "intersect1d",
    "lcm",
    "load",
    "loadtxt",
    "nanargmax",
    "nanargmin",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "ndindex",
    "packbits",
    "polyfit",
    "printoptions",
    "ravel_multi_index",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
    "set_printoptions",
    "setdiff1d",
    "seterr",
    "setxor1d",
    "trim_zeros",
    "union1d",
    "unpackbits",
    "unwrap",
]

# No gradient is lost in these, so their operands may be recorded.
_DETACHED = ("array2string", "nanarg", "save")


def _detached(value: Any) -> Any:
    return value.detach() if isinstance(value, NDArray) else value


def _borrowed(name: str, summary: str, example: str, answer: str = "") -> Callable[..., Any]:
    theirs = getattr(numpy, name)

    def function(*args: Any, **kwargs: Any) -> Any:
        if name.startswith(_DETACHED):
            args, kwargs = mapped(_detached, (args, kwargs))
        return on_host(theirs, args, kwargs)

    function.__name__ = function.__qualname__ = name
    origin = f"`numpy.{name}` computes it on the host, and has the arguments."
    function.__doc__ = f"{summary}\n\n{origin}\n\n>>> {example}\n{answer}\n"
    return function


save = _borrowed("save", "Writes an array to a .npy file.", 'np.save("x.npy", np.arange(2))')
savez = _borrowed("savez", "Writes arrays to a .npz file.", 'np.savez("x.npz", x=np.arange(2))')
savez_compressed = _borrowed(
    "savez_compressed", "`savez`, compressed.", 'np.savez_compressed("x.npz", x=np.arange(2))'
)
load = _borrowed(
    "load",
    "Reads a .npy file. A .npz file gives NumPy's own arrays, where `npx.load` gives ours.",
    'np.save("x.npy", np.arange(2)); np.load("x.npy")',
    "array([0, 1])",
)
savetxt = _borrowed("savetxt", "Writes a table of text.", 'np.savetxt("x.txt", np.eye(2))')
loadtxt = _borrowed("loadtxt", "Reads a table of text.", 'np.loadtxt(["1 2"])', "array([1., 2.])")
genfromtxt = _borrowed(
    "genfromtxt",
    "Reads a table of text that may have gaps.",
    'np.genfromtxt(["1,"], delimiter=",")',
    "array([ 1., nan])",
)
fromfile = _borrowed(
    "fromfile",
    "Reads a file of raw elements.",
    'np.arange(2).tofile("x.bin"); np.fromfile("x.bin", int)',
    "array([0, 1])",
)
frombuffer = _borrowed(
    "frombuffer",
    "A copy of some bytes, as a vector.",
    'np.frombuffer(b"a", np.uint8)',
    "array([97], dtype=uint8)",
)
fromiter = _borrowed(
    "fromiter",
    "What an iterator gives, as a vector.",
    "np.fromiter(range(2), int)",
    "array([0, 1])",
)
array2string = _borrowed(
    "array2string", "The values as text.", 'np.array2string(np.arange(2), separator=",")', "'[0,1]'"
)

nanargmax = _borrowed(
    "nanargmax", "`argmax`, without the NaNs.", "np.nanargmax([np.nan, 1, 2])", "array(2)"
)
nanargmin = _borrowed(
    "nanargmin", "`argmin`, without the NaNs.", "np.nanargmin([np.nan, 1, 2])", "array(1)"
)
nanmedian = _borrowed(
    "nanmedian", "`median`, without the NaNs.", "np.nanmedian([np.nan, 1, 2])", "array(1.5)"
)
nanquantile = _borrowed(
    "nanquantile", "`quantile`, without the NaNs.", "np.nanquantile([np.nan, 1], 0.5)", "array(1.)"
)
nanpercentile = _borrowed(
    "nanpercentile",
    "`percentile`, without the NaNs.",
    "np.nanpercentile([np.nan, 1], 50)",
    "array(1.)",
)
histogram2d = _borrowed(
    "histogram2d",
    "`histogram` of points in a plane.",
    "np.histogram2d([0, 1], [0, 1], 1)[0]",
    "array([[2.]])",
)
histogramdd = _borrowed(
    "histogramdd",
    "`histogram` of points that are the rows of a matrix.",
    "np.histogramdd(np.eye(3), 1)[0]",
    "array([[[3.]]])",
)
polyfit = _borrowed(
    "polyfit",
    "The polynomial of least squares, with the highest power first.",
    "np.polyfit([0, 1], [1, 3], 1)",
    "array([2., 1.])",
)
unwrap = _borrowed(
    "unwrap",
    "Phases without their jumps of a period.",
    "np.unwrap([3, 0], period=4)",
    "array([3, 4])",
)

union1d = _borrowed("union1d", "The values in either.", "np.union1d([2], [1, 2])", "array([1, 2])")
intersect1d = _borrowed(
    "intersect1d", "The values in both.", "np.intersect1d([2, 3], [1, 2])", "array([2])"
)
setdiff1d = _borrowed(
    "setdiff1d", "The values in the first alone.", "np.setdiff1d([2, 3], [1, 2])", "array([3])"
)
setxor1d = _borrowed(
    "setxor1d", "The values in exactly one.", "np.setxor1d([2, 3], [1, 2])", "array([1, 3])"
)
trim_zeros = _borrowed(
    "trim_zeros", "Without the zeros at its ends.", "np.trim_zeros(np.array([0, 1]))", "array([1])"
)
ravel_multi_index = _borrowed(
    "ravel_multi_index",
    "The inverse of `unravel_index`.",
    "np.ravel_multi_index(([1], [2]), (2, 3))",
    "array([5])",
)

gcd = _borrowed("gcd", "The greatest common divisor.", "np.gcd(4, 6)", "array(2)")
lcm = _borrowed("lcm", "The least common multiple.", "np.lcm(4, 6)", "array(12)")
packbits = _borrowed(
    "packbits", "Eight bits to a byte.", "np.packbits([1, 1])", "array([192], dtype=uint8)"
)
unpackbits = _borrowed(
    "unpackbits",
    "The inverse of `packbits`.",
    "np.unpackbits(np.uint8(128), count=2)",
    "array([1, 0], dtype=uint8)",
)

bartlett = _borrowed("bartlett", "The triangular window.", "np.bartlett(3)", "array([0., 1., 0.])")
blackman = _borrowed("blackman", "Blackman's window.", "np.blackman(1)", "array([1.])")
hamming = _borrowed("hamming", "Hamming's window.", "np.hamming(2)", "array([0.08, 0.08])")
hanning = _borrowed("hanning", "Hann's window.", "np.hanning(3)", "array([0., 1., 0.])")
