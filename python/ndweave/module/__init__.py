"""Training and prediction with symbols, as in `mxnet.module`.

>>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
>>> model = mx.mod.Module(mx.sym.SoftmaxOutput(net, name="softmax"))
>>> batches = mx.io.NDArrayIter(np.eye(2), np.arange(2), batch_size=2)
>>> model.fit(batches, optimizer_params={"learning_rate": 1}, num_epoch=3)
>>> model.score(batches, "acc")
[('accuracy', 1.0)]
"""

from .._lazy import import_submodules as _import_submodules

_import_submodules(
    __name__, "base_module executor_group module bucketing_module sequential_module python_module"
)

from .base_module import BaseModule as BaseModule
from .bucketing_module import BucketingModule as BucketingModule
from .module import Module as Module
from .python_module import PythonLossModule as PythonLossModule
from .python_module import PythonModule as PythonModule
from .sequential_module import SequentialModule as SequentialModule
