# Generated from the operator table by scripts/stubs.py.
from ..numpy._symbol import Function

adjust_lighting: Function
crop: Function
flip_left_right: Function
flip_top_bottom: Function
normalize: Function
random_brightness: Function
random_color_jitter: Function
random_contrast: Function
random_flip_left_right: Function
random_flip_top_bottom: Function
random_hue: Function
random_lighting: Function
random_saturation: Function
resize: Function
to_tensor: Function
