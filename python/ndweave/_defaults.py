"""The default float of `np`: NumPy's float64, or MXNet's float32."""

_is_float32 = False


def use_float32(active: bool) -> None:
    """Sets it for the whole process."""
    global _is_float32
    _is_float32 = active
