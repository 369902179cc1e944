"""Builds the emulated driver, cuBLAS and NVRTC, which ndweave loads in place of NVIDIA's."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
COMPILER = os.environ.get("CXX", "g++")
# A misaligned vector, an index beyond an array or an overflow stops the kernel.
KERNEL_FLAGS = """
    -std=c++17 -O0 -w -pipe -fPIC -shared -nostdlib -fvisibility=hidden -ffp-contract=off
    -fno-exceptions -fno-rtti -fno-strict-aliasing -fno-asynchronous-unwind-tables
    -fsanitize=alignment,bounds,shift,signed-integer-overflow,integer-divide-by-zero
    -fsanitize-undefined-trap-on-error
""".split()
# The last two lie as in NVIDIA's Python packages, so that they are found before any real ones.
LIBRARIES = {
    "cuda": ("libcuda.so.1", ["driver.cpp", "memory.cpp", "threads.cpp"]),
    "cublas": ("nvidia/cublas/lib/libcublas.so.12", ["blas.cpp"]),
    "nvrtc": ("nvidia/cuda_nvrtc/lib/libnvrtc.so.12", ["nvrtc.cpp"]),
}
KEPT_DAYS = 14


def digest(paths, *words):
    contents = [path.read_bytes() for path in sorted(paths)] + [word.encode() for word in words]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def build(cache: Path) -> Path:
    """The folder for LD_LIBRARY_PATH and PYTHONPATH. It and the kernels are kept in `cache`."""
    headers = [HERE / "kernel.h", HERE / "machine.h"]
    kernels = cache / f"kernels-{digest(headers, COMPILER, *KERNEL_FLAGS)}"
    folder = cache / f"libraries-{digest([*HERE.glob('*.cpp'), *HERE.glob('*.h')], kernels.name)}"
    kernels.mkdir(parents=True, exist_ok=True)
    for path in cache.glob("kernels-*/*"):
        if path.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
            for sibling in path.parent.glob(f"{path.stem}.*"):
                sibling.unlink(missing_ok=True)
    if folder.exists():
        return folder
    draft = Path(tempfile.mkdtemp(dir=cache))
    for header in headers:
        shutil.copy(header, draft)
    include = ["-include", str(folder / "kernel.h")]
    command = shlex.join([COMPILER, *KERNEL_FLAGS, *include, "-xc++", "-", "-xnone", "-lgcc"])
    for name, (file, sources) in LIBRARIES.items():
        (draft / file).parent.mkdir(parents=True, exist_ok=True)
        linked = [draft / "libcuda.so.1"] if name == "cublas" else []
        flags = ["-std=c++20", "-O2", "-Wall", "-Wextra", "-Wno-missing-field-initializers"]
        flags += ["-fPIC", "-shared", "-Wl,-z,nodelete", f"-Wl,-soname,{Path(file).name}"]
        flags += [f'-DKERNELS="{kernels}"', f'-DCOMMAND="{command}"']
        output = ["-o", draft / file]
        subprocess.run([COMPILER, *flags, *sources, *output, *linked], cwd=HERE, check=True)
    try:
        draft.rename(folder)
    except OSError:  # another run was quicker
        shutil.rmtree(draft)
    return folder
