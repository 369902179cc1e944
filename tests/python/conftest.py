import zlib

import ndweave as mx
import numpy as np
import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so a test draws the same alone as in the suite."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def clean_slate():
    """Fails the test that leaves a failure unreported or a setting changed, not a later one."""
    yield
    was_on = mx.set_np_shape(False)
    mx.nd.waitall()
    assert not was_on
    assert mx.current_context() == mx.cpu()
