"""The features of MXNet's builds, by which programs choose what to use.

>>> features = mx.runtime.Features()
>>> features.is_enabled("int64_tensor_size"), features.is_enabled("MKLDNN")
(True, False)
"""

from typing import NamedTuple

from . import _core, _listing
from .base import _ValueError

__all__ = ["Feature", "Features", "feature_list"]

# What ndweave can do, although not with these libraries: solvers, images, and huge arrays.
_PRESENT = "LAPACK OPENCV INT64_TENSOR_SIZE"
_NAMES = """CUDA CUDNN NCCL CUDA_RTC TENSORRT CPU_SSE CPU_SSE2 CPU_SSE3 CPU_SSE4_1 CPU_SSE4_2
    CPU_SSE4A CPU_AVX CPU_AVX2 OPENMP SSE F16C JEMALLOC BLAS_OPEN BLAS_ATLAS BLAS_MKL BLAS_APPLE
    LAPACK MKLDNN OPENCV CAFFE PROFILER DIST_KVSTORE CXX14 INT64_TENSOR_SIZE SIGNAL_HANDLER DEBUG
    TVM_OP"""


class Feature(NamedTuple):
    """A name, and whether programs can count on that feature."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Every feature. 'CUDA' is on if there is a GPU, and MXNet's options of compiling are off."""
    present = _PRESENT.split() + ["CUDA"] * bool(_core.num_gpus())
    return [Feature(name, name in present) for name in _NAMES.split()]


class Features(dict[str, Feature]):
    """`feature_list` by name."""

    def __init__(self) -> None:
        super().__init__({it.name: it for it in feature_list()})

    def __repr__(self) -> str:
        return str(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Whether the feature is on. Its name may be in any case."""
        if feature_name.upper() not in self:
            raise _ValueError(f"is_enabled: there is no {feature_name!r} among {', '.join(self)}")
        return self[feature_name.upper()].enabled


_listing.hide_imports(__name__)
