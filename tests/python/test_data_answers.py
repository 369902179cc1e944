"""Iterators, augmenters, transforms and loaders give the answers that MXNet 1.9.1 gave."""

import ndweave as mx
import numpy as np
import pytest
from data_cases import CASES
from training_cases import answers, assert_alike, plain

ANSWERS = answers("data")
EXACT = CASES["iterators"] | CASES["augmenters"] | CASES["loaders"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", EXACT)
def test_as_in_mxnet(name):
    assert_alike(plain(EXACT[name](mx)), ANSWERS[name], 1e-3)


@pytest.mark.parametrize("name", CASES["resampled"])
def test_resampled_pixels_are_within_a_level_of_opencvs(name):
    (dtype, pixels), (their_dtype, their_pixels) = CASES["resampled"][name](mx), ANSWERS[name]
    assert (dtype, pixels.shape) == (their_dtype, np.shape(their_pixels))
    np.testing.assert_allclose(pixels, their_pixels, atol=1)
