# Generated from the operator table by scripts/stubs.py.
from .symbol import _Function

adjust_lighting: _Function
crop: _Function
flip_left_right: _Function
flip_top_bottom: _Function
normalize: _Function
random_brightness: _Function
random_color_jitter: _Function
random_contrast: _Function
random_flip_left_right: _Function
random_flip_top_bottom: _Function
random_hue: _Function
random_lighting: _Function
random_saturation: _Function
resize: _Function
to_tensor: _Function
