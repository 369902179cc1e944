"""Shows that memory is shared with NumPy, PyTorch and JAX, and times an exchange at two sizes.

An exchange that copies nothing takes as long for 256 MiB as for 4 KiB.
"""

import pickle
import timeit
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import ndweave as mx
import numpy as np
import torch
from ndweave import nd

SIZES = {"4 KiB": 1 << 10, "256 MiB": 1 << 26}


def address(x: nd.NDArray) -> int:
    return np.asarray(x).ctypes.data


def report(claim: str, holds: object) -> None:
    if not holds:
        raise SystemExit(f"not so: {claim}")
    print(f"ok: {claim}")


def show_pytorch(xp: Any) -> None:
    x = xp.zeros((1000, 1000)) + 1
    tensor = torch.from_dlpack(x)
    report("PyTorch has ndweave's address", tensor.data_ptr() == address(x))
    x *= 2
    report("PyTorch sees ndweave's write", (tensor == 2).all())
    tensor += 1
    report("ndweave sees PyTorch's write", x.mean().item() == 3)

    for dtype in (torch.float32, torch.bfloat16, torch.uint16, torch.bool):
        tensor = torch.zeros(100, 100, dtype=dtype)
        xp.from_dlpack(tensor.T[::2])[:] = 1
        columns = tensor.double().sum(0).tolist()
        report(f"ndweave writes PyTorch's strided {dtype}", columns == [100, 0] * 50)


def show_jax(xp: Any) -> None:
    x = xp.zeros((1000, 1000), dtype="float32") + 1
    array = jnp.from_dlpack(x)
    report("JAX has ndweave's address", array.unsafe_buffer_pointer() == address(x))
    del x
    report("JAX keeps that memory alive", array.mean() == 1)

    array = jnp.arange(1_000_000)
    x = xp.from_dlpack(array)
    report("ndweave has JAX's address", array.unsafe_buffer_pointer() == address(x))
    report("ndweave will not write it", not x.writable)
    del array
    report("ndweave keeps that memory alive", x.max().item() == 999_999)


def through_pickle(x: nd.NDArray) -> Any:
    buffers: list[pickle.PickleBuffer] = []
    return pickle.loads(pickle.dumps(x, 5, buffer_callback=buffers.append), buffers=buffers)


def exchanges(size: int) -> dict[str, Callable[[], object]]:
    x, values, tensor, array = nd.ones(size), np.ones(size, "f4"), torch.ones(size), jnp.ones(size)
    return {
        "np.asarray(x)": lambda: np.asarray(x),
        "np.from_dlpack(x)": lambda: np.from_dlpack(x),
        "torch.from_dlpack(x)": lambda: torch.from_dlpack(x),
        "jnp.from_dlpack(x)": lambda: jnp.from_dlpack(x),
        "nd.from_dlpack(NumPy's)": lambda: nd.from_dlpack(values),
        "nd.from_dlpack(PyTorch's)": lambda: nd.from_dlpack(tensor),
        "nd.from_dlpack(JAX's)": lambda: nd.from_dlpack(array),
        "pickle, out of band": lambda: through_pickle(x),
        "x.asnumpy(), a copy": x.asnumpy,
    }


def microseconds(call: Callable[[], object]) -> float:
    once = min(timeit.repeat(call, number=1, repeat=3))
    number = max(1, int(0.01 / once))
    return min(timeit.repeat(call, number=number, repeat=5)) / number * 1e6


def main() -> None:
    for namespace in (nd, mx.np):
        print(namespace.__name__)
        show_pytorch(namespace)
        show_jax(namespace)
    columns = [
        {name: microseconds(call) for name, call in exchanges(size).items()}
        for size in SIZES.values()
    ]
    print(f"\n{'microseconds':28}" + "".join(f"{size:>12}" for size in SIZES))
    for name in columns[0]:
        print(f"{name:28}" + "".join(f"{column[name]:12.1f}" for column in columns))


if __name__ == "__main__":
    main()
