"""Checks that run in MXNet 1.9.1's own Python package, on our library."""

import ctypes
import os
import re
import struct
import sys
import tempfile
import unittest
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd
from numpy.testing import assert_allclose


@mx.operator.register("scale")
class Scale(mx.operator.CustomOpProp):
    def __init__(self, by):
        super().__init__()
        self.by = float(by)

    def create_operator(self, ctx, shapes, dtypes):
        by = self.by

        class Operator(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                self.assign(out_data[0], req[0], in_data[0] * by)

            def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
                self.assign(in_grad[0], req[0], out_grad[0] * by)

        return Operator()


class Client(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = f"{folder.name}/file"
        mx.random.seed(1)
        np.random.seed(1)

    def test_only_our_library_is_loaded(self):
        loaded = set(re.findall(r"/\S*libmxnet\S*", Path("/proc/self/maps").read_text()))
        self.assertEqual(loaded, {os.path.realpath(os.environ["MXNET_LIBRARY_PATH"])})
        self.assertTrue(hasattr(mx.base._LIB, "NDWPushTask"))

    def test_every_operator_is_listed(self):
        self.assertEqual(len(set(mx.operator.get_all_registered_operators())), 1167)
        with self.assertRaisesRegex(mx.MXNetError, "edge_id: this is not implemented"):
            nd.contrib.edge_id(nd.ones(2), nd.ones(2), nd.ones(2))

    def test_null_pointers_are_errors(self):
        header = (Path(__file__).parents[1] / "include/ndweave/c_api.h").read_text()
        pointer = r"\*|Handle|Creator|Updater|NDW"
        harmless = "Free|DLPackDeleter"
        for name, parameters in re.findall(r"^int (\w+)\((.*?)\);", header, re.M | re.S):
            if re.search(pointer, parameters) and not re.search(harmless, name):
                nulls = [None if re.search(pointer, it) else 1 for it in parameters.split(",")]
                self.assertEqual(getattr(mx.base._LIB, name)(*nulls), -1, name)

    def test_resnet_trains_and_hybridizes(self):
        # BatchNorm over four values makes training chaotic, so no run of losses holds on every
        # processor. What must hold is that a small step lowers the loss by what its gradient says.
        net = gluon.model_zoo.vision.resnet18_v1(classes=4)
        net.cast("float64")
        net.initialize(mx.init.Xavier())
        images = nd.random.uniform(shape=(4, 3, 32, 32), dtype="float64")
        labels, rate = nd.arange(4, dtype="float64"), 2.0**-40
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": rate})
        trained = [it for it in net.collect_params().values() if it.grad_req != "null"]

        def loss():
            with autograd.record():
                return gluon.loss.SoftmaxCrossEntropyLoss()(net(images), labels).sum()

        def check_step():
            before = loss()
            before.backward()
            promised = rate * sum(it.grad().square().sum().asscalar() for it in trained)
            trainer.step(1)
            self.assertGreater(promised, 1e-12)
            assert_allclose((before - loss()).asscalar(), promised, rtol=0.01)

        check_step()
        eager = net(images).asnumpy()
        net.hybridize()
        assert_allclose(net(images).asnumpy(), eager, rtol=1e-9)
        check_step()
        net.export(self.path)
        files = f"{self.path}-symbol.json", ["data"], f"{self.path}-0000.params"
        again = gluon.SymbolBlock.imports(*files)
        assert_allclose(again(images).asnumpy(), net(images).asnumpy(), rtol=1e-9)

    def test_module_fits_on_two_devices(self):
        data = np.random.randn(64, 2).astype("float32")
        batches = mx.io.NDArrayIter(data, (data[:, 0] > 0).astype("float32"), 16)
        layer = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
        module = mx.mod.Module(
            mx.sym.SoftmaxOutput(layer, name="softmax"), context=[mx.cpu(0), mx.cpu(1)]
        )
        module.fit(batches, num_epoch=5, optimizer_params={"learning_rate": 0.5})
        self.assertGreater(module.score(batches, "acc")[0][1], 0.9)

    def test_executors_share_parameters_and_buffers(self):
        layer = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="fc")
        shared = {"shared_arg_names": ["fc_weight"], "shared_buffer": {}}
        first = layer.simple_bind(mx.cpu(), x=(4, 3), **shared)
        second = layer.simple_bind(mx.cpu(), x=(2, 3), shared_exec=first, **shared)
        first.arg_dict["fc_weight"][:], first.arg_dict["x"][:] = 2, 1
        self.assertEqual(second.forward()[0].asnumpy().tolist(), [[6, 6], [6, 6]])

    def test_custom_operator(self):
        x = nd.array([1, 2])
        x.attach_grad()
        with autograd.record():
            y = nd.Custom(x, op_type="scale", by=3)
        y.backward()
        self.assertEqual((y.asnumpy().tolist(), x.grad.asnumpy().tolist()), ([3, 6], [3, 3]))
        graph = mx.sym.Custom(mx.sym.var("x"), op_type="scale", by=2)
        self.assertEqual(graph.eval(x=x)[0].asnumpy().tolist(), [2, 4])

    def test_a_custom_symbol_with_a_sparse_output(self):
        class Operator(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                self.assign(out_data[0], req[0], in_data[0] * 2)

        @mx.operator.register("sparse")
        class Description(mx.operator.CustomOpProp):
            def infer_storage_type(self, in_stype):
                return in_stype, ["csr"], []

            def create_operator(self, ctx, shapes, dtypes):
                return Operator()

        symbol = mx.sym.Custom(mx.sym.var("x", stype="csr"), op_type="sparse")
        [y] = symbol.eval(x=nd.eye(2).tostype("csr"))
        self.assertEqual((y.stype, y.data.asnumpy().tolist()), ("csr", [2, 2]))

    def test_monitors(self):
        seen = []

        def note(name, *others):
            array = nd.NDArray(ctypes.cast(others[-1], mx.base.NDArrayHandle))
            seen.append((name.decode(), array.asscalar()))

        net = mx.sym.square(mx.sym.var("x"), name="y")
        executor = net.bind(mx.cpu(), [nd.array([3])])
        executor.set_monitor_callback(note)
        executor.forward()
        call = nd.CachedOp(net)
        call._register_op_hook(note, monitor_all=True)
        call(nd.array([2]))
        self.assertEqual(seen, [("y_output", 9), ("x", 2), ("y_data", 2), ("y_output", 4)])

    def test_loops_and_branches(self):
        tests = Path(__file__).parents[2] / "tests"
        sys.path.insert(0, str(tests / "python"))
        from exported_models import largest_error, with_loops

        folder, net = tests / "frozen" / "graphs", with_loops(mx)
        net.collect_params().load(f"{folder}/loops-0000.params")
        net.hybridize()
        self.assertLess(largest_error(lambda x: net(nd.array(x)), "loops", folder), 1e-4)

    def test_the_operators_of_np(self):
        with mx.np_shape():
            x = mx.np.array([[1, 2], [3, 4]])
            self.assertEqual((mx.np.matmul(x, x.T) - 1).mean().item(), 12)
            y = mx.sym.np.sum(mx.sym.var("x").as_np_ndarray()[:, 1] ** 2)
            self.assertEqual(nd.CachedOp(y)(x).item(), 20)

    def test_store(self):
        store, out = mx.kv.create("local"), nd.zeros((2, 1))
        store.init("dense", nd.ones((2, 1)))
        store.pushpull("dense", [nd.ones((2, 1), mx.cpu(i)) for i in range(3)], out)
        self.assertEqual(out.asnumpy().tolist(), [[3], [3]])
        store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
        store.push("dense", nd.ones((2, 1)))
        store.pull("dense", out)
        self.assertEqual(out.asnumpy().tolist(), [[2], [2]])
        store.init("rows", out.tostype("row_sparse"))
        rows = nd.sparse.zeros("row_sparse", (2, 1))
        store.row_sparse_pull("rows", rows, row_ids=nd.array([1, 1]))
        self.assertEqual(rows.asnumpy().tolist(), [[0], [2]])
        self.assertRaisesRegex(mx.MXNetError, "not been initialised", store.pull, "other", out)
        self.assertRaisesRegex(mx.MXNetError, "not implemented", mx.kv.create, "dist_sync")

    def test_records(self):
        files = f"{self.path}.idx", f"{self.path}.rec"
        writer = mx.recordio.MXIndexedRecordIO(*files, "w")
        for key, record in enumerate([b"first", b"", b"third"]):
            writer.write_idx(key, record)
        writer.close()
        reader = mx.recordio.MXIndexedRecordIO(*files, "r")
        self.assertEqual([reader.read_idx(1), reader.read(), reader.read()], [b"", b"third", None])

    def test_a_faulty_structure_is_reported_when_asked_for(self):
        faulty = nd.sparse.csr_matrix(([1, 2], [0, 1], [0, 2, 1]), shape=(2, 2))
        self.assertRaisesRegex(mx.MXNetError, "indptr", faulty.check_format)

    def test_refusals_have_mxnets_types(self):
        x = nd.ones((2, 3))
        self.assertRaises(ValueError, x.reshape, (2, 2))
        with self.assertRaises(mx.MXNetError):
            nd.take(x, nd.array([2]), mode="raise").asnumpy()
        self.assertRaises(mx.MXNetError, nd.broadcast_like, x, x, lhs_axes=(), rhs_axes=())

    def test_decoding(self):
        header = struct.pack("<2sI4xIIiiHH24x", b"BM", 58, 54, 40, 1, 1, 1, 24)
        file = nd.array(list(header + bytes([3, 2, 1, 0])), dtype="uint8")
        self.assertEqual(mx.image.imdecode(file, to_rgb=False).asnumpy().tolist(), [[[3, 2, 1]]])

    def test_workers_pass_batches_in_shared_memory(self):
        data = np.arange(24, dtype="float32").reshape(12, 2)
        batches = list(gluon.data.DataLoader(data, batch_size=2, num_workers=2, timeout=60))
        assert_allclose(nd.concat(*batches, dim=0).asnumpy(), data)
        del batches
        nd.waitall()
        self.assertNotIn("memfd:ndweave", Path("/proc/self/maps").read_text())


if __name__ == "__main__":
    unittest.main(warnings="ignore")
