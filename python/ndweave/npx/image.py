"""The operators of `nd.image`, for the arrays of `np`."""

from ._wrapping import wrapped as _wrapped

adjust_lighting = _wrapped("adjust_lighting", "_image_adjust_lighting")
crop = _wrapped("crop", "_image_crop")
flip_left_right = _wrapped("flip_left_right", "_image_flip_left_right")
flip_top_bottom = _wrapped("flip_top_bottom", "_image_flip_top_bottom")
normalize = _wrapped("normalize", "_image_normalize")
random_brightness = _wrapped("random_brightness", "_image_random_brightness")
random_color_jitter = _wrapped("random_color_jitter", "_image_random_color_jitter")
random_contrast = _wrapped("random_contrast", "_image_random_contrast")
random_flip_left_right = _wrapped("random_flip_left_right", "_image_random_flip_left_right")
random_flip_top_bottom = _wrapped("random_flip_top_bottom", "_image_random_flip_top_bottom")
random_hue = _wrapped("random_hue", "_image_random_hue")
random_lighting = _wrapped("random_lighting", "_image_random_lighting")
random_saturation = _wrapped("random_saturation", "_image_random_saturation")
resize = _wrapped("resize", "_image_resize")
to_tensor = _wrapped("to_tensor", "_image_to_tensor")
