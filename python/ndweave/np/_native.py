"""What the extension offers `ndweave.np`. `_native.pyi` has its types."""

from .. import _core

globals().update({name: it for name, it in vars(_core.np).items() if not name.startswith("_")})
