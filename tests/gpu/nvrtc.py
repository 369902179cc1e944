"""Compiles the kernels that the emulator ran with NVIDIA's own NVRTC, which needs no GPU."""

import ctypes
import functools
import sys
from pathlib import Path

TARGETS = ["sm_80", "sm_90"]


@functools.cache
def library() -> ctypes.CDLL:
    found = [path for top in sys.path for path in Path(top).glob("nvidia/*/lib/libnvrtc.so.1[23]")]
    if not found:
        raise SystemExit("the real NVRTC is missing: pip install nvidia-cuda-nvrtc-cu12")
    return ctypes.CDLL(str(found[0]))


def version() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def fetch(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    contents = ctypes.create_string_buffer(size.value)
    getattr(library(), f"nvrtcGet{what}")(program, contents)
    return contents.raw


def compile_for(source: bytes, target: str, *more: str) -> tuple[bytes | None, str]:
    """The machine code, unless there is an error, and the log. The first line has the options."""
    options = source.partition(b"\n")[0].split()[1:]
    options += [option.encode() for option in (f"--gpu-architecture={target}", *more)]
    nvrtc, program = library(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"ndweave.cu", 0, None, None)
    listed = (ctypes.c_char_p * len(options))(*options)
    has_failed = nvrtc.nvrtcCompileProgram(program, len(options), listed)
    code, log = None if has_failed else fetch(program, "CUBIN"), fetch(program, "ProgramLog")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return code, log.rstrip(b"\0").decode()


def fault(path: Path) -> str | None:
    """Why a source does not compile. One that has compiled is marked, and not tried again."""
    mark = path.with_suffix(f".nvrtc{version().replace('.', '-')}")
    for target in [] if mark.exists() else TARGETS:
        code, log = compile_for(path.read_bytes(), target)
        if not code:
            return f"{path} for {target}:\n{log}"
    mark.touch()
    return None
