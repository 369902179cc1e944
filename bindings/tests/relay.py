"""The ends of a file's way from Python through R, C++ and Rust: `relay.py start|finish FILE`."""

import sys

from ndweave import nd

step, path = sys.argv[1:]
start = nd.array([[1, 2, 3], [4, 5, 6]], dtype="int32")
if step == "start":
    nd.save(path, {"python": start})
else:
    wanted = {"python": start, "r": start * 10, "cpp": start.T * 10}
    found = nd.load(path)
    assert sorted(found) == sorted(wanted), list(found)
    for name, array in wanted.items():
        assert found[name].dtype == array.dtype, name
        assert found[name].asnumpy().tolist() == array.asnumpy().tolist(), name
