"""One symbol, bound on several devices that each take a part of the batch."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from .. import ndarray as nd
from .._core import NDArray, dtype_name
from ..base import _as_list, _TypeError, _ValueError
from ..context import Context, cpu
from ..executor import Executor, _requests
from ..executor_manager import _split_input_slice
from ..io import DataDesc
from ..symbol import Symbol
from ._checks import Shapes, _described
from ._interface import Parameters

__all__ = ["DataParallelExecutorGroup"]


def _part(array: Any, axis: int, rows: slice) -> Any:
    """One device's samples. An array with no batch axis goes whole to every device."""
    return array if axis < 0 else array[(slice(None),) * axis + (rows,) if axis else rows]


def _merge_multi_context(outputs: Sequence[Sequence[NDArray]], axes: Sequence[int]) -> list[Any]:
    return [
        parts[0]
        if len(parts) == 1 or axis < 0
        else nd.concat(*(it.as_in_context(parts[0].context) for it in parts), dim=axis)
        for parts, axis in zip(outputs, axes, strict=False)
    ]


def _is_alike(first: NDArray | None, second: NDArray | None) -> bool:
    if first is None or second is None:
        return False
    return all(getattr(first, it) == getattr(second, it) for it in ("shape", "dtype", "stype"))


class DataParallelExecutorGroup:
    """The executors of a `Module`.

    `param_arrays`, `grad_arrays` and `aux_arrays` have, for each name, a list with an array for
    each device. A `shared_group` lends those arrays, and any input that has the same shape.
    """

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        workload: Sequence[float] | None,
        data_shapes: Shapes,
        label_shapes: Shapes | None,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: "DataParallelExecutorGroup | None" = None,
        logger: Any = logging,
        fixed_param_names: Sequence[str] | None = None,
        grad_req: Any = "write",
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
    ) -> None:
        self.symbol, self.contexts, self.logger = symbol, list(contexts), logger
        self.workload = list(workload or [1] * len(contexts))
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.param_names, self.state_names = list(param_names), list(state_names or ())
        self.fixed_param_names, self.group2ctxs = list(fixed_param_names or ()), group2ctxs
        self.arg_names, self.aux_names = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.output_names = symbol.list_outputs()
        self.output_layouts = [DataDesc.get_batch_axis(it.attr("__layout__")) for it in symbol]

        if isinstance(grad_req, Mapping):
            grad_req = dict.fromkeys(self.arg_names, "write") | dict(grad_req)
        asked = _requests(grad_req if for_training else "null", self.arg_names)
        wanted = set(self.param_names) - set(self.fixed_param_names)
        wanted |= {it[0] for it in data_shapes if inputs_need_grad}
        named = zip(self.arg_names, asked, strict=True)
        self.grad_req = {name: request if name in wanted else "null" for name, request in named}

        self.shared_data_arrays: list[Parameters] = (
            shared_group.shared_data_arrays if shared_group else [{} for _ in contexts]
        )
        self.execs: list[Executor] = []
        self._monitor: Any = None
        self.bind_exec(data_shapes, label_shapes, shared_group)

    def bind_exec(
        self,
        data_shapes: Shapes,
        label_shapes: Shapes | None,
        shared_group: "DataParallelExecutorGroup | None" = None,
        reshape: bool = False,
    ) -> None:
        """Makes the executors. With `reshape`, they keep the parameters of the present ones."""
        data, labels = _described(data_shapes), _described(label_shapes or ())
        axes = [DataDesc.get_batch_axis(it.layout) for it in data + labels]
        sizes = [
            it.shape[axis]
            for it, axis in zip(data + labels, axes, strict=True)
            if axis >= 0 and it.shape
        ]
        if len(self.contexts) > 1 and len(set(sizes)) != 1:
            raise _ValueError(
                f"bind: to divide a batch, all must have one size, but {data + labels}"
            )
        size = sizes[0] if sizes else 1
        slices = _split_input_slice(size, self.workload)
        lender = self if reshape else shared_group
        executors = []
        for device, rows in enumerate(slices):
            shapes = {it.name: list(it.shape) for it in data + labels}
            for shape, axis in zip(shapes.values(), axes, strict=True):
                if axis >= 0 and len(slices) > 1:
                    shape[axis] = rows.stop - rows.start
            types = {it.name: it.dtype for it in data + labels}
            executors.append(self._bind_one(device, shapes, types, lender))

        # Nothing has changed until here, so a batch that does not fit leaves the group usable.
        if self._monitor is not None:
            self._monitor.exes[:] = [it for it in self._monitor.exes if it not in self.execs]
        self.execs, self.batch_size, self.slices = executors, size, slices
        self.data_shapes, self.label_shapes = data, labels or None
        self.data_names, self.label_names = [it.name for it in data], [it.name for it in labels]
        self.data_layouts, self.label_layouts = axes[: len(data)], axes[len(data) :]
        self._collect_arrays(lender)
        if self._monitor is not None:
            self.install_monitor(self._monitor)

    def _bind_one(
        self,
        device: int,
        shapes: Mapping[str, Any],
        types: Mapping[str, Any],
        lender: "DataParallelExecutorGroup | None",
    ) -> Executor:
        ctx, pool = self.contexts[device], self.shared_data_arrays[device]
        fresh = self.symbol.simple_bind(ctx, self.grad_req, types, **shapes)
        arguments, gradients, states = fresh.arg_dict, fresh.grad_dict, fresh.aux_dict
        for name, place in self._places(device).items():
            arguments[name] = arguments[name].as_in_context(place)
            if (gradient := gradients[name]) is not None:
                gradients[name] = gradient.as_in_context(place)
        if lender is not None:
            for own, names, arrays in (
                (arguments, lender.param_names, lender.param_arrays),
                (states, lender.aux_names, lender.aux_arrays),
                (gradients, lender.param_names, lender.grad_arrays),
            ):
                for name, copies in zip(names, arrays, strict=True):
                    new, old = own.get(name), copies[device]
                    if _is_alike(new, old):
                        own[name] = old
                    # A label that `label_names` leaves out is a parameter with the batch's size.
                    elif new is not None and own is not gradients and not name.endswith("label"):
                        was, now = (f"{dtype_name(it.dtype)} {it.shape}" for it in (old, new))
                        raise _ValueError(f"bind: {name!r} is {was}, but these inputs need {now}")
        for name in arguments.keys() - self.param_names:
            if not _is_alike(pool.get(name), arguments[name]):
                pool[name] = arguments[name]
            arguments[name] = pool[name]
        return self.symbol.bind(ctx, arguments, list(gradients.values()), self.grad_req, states)

    def _places(self, device: int) -> dict[str, Context]:
        """Where `group2ctxs` puts each variable, among CPUs. One executor has one real device."""
        if not self.group2ctxs or self.contexts[device].device_type == "gpu":
            return {}
        groups = self.group2ctxs[device] if isinstance(self.group2ctxs, list) else self.group2ctxs
        attributes, places = self.symbol.attr_dict(), dict[str, Context]()
        for name in self.arg_names:
            if choices := groups.get(attributes.get(name, {}).get("__ctx_group__")):
                place = _as_list(choices)[device % len(_as_list(choices))]
                places |= {} if place.device_type == "gpu" else {name: place}
        return places

    def _collect_arrays(self, lender: "DataParallelExecutorGroup | None") -> None:
        arguments = [it.arg_dict for it in self.execs]
        gradients = [it.grad_dict for it in self.execs]
        # A bucket may use only some of the parameters, but lists them all, so that each parameter
        # has one position, and so one state in the optimiser.
        unused = dict(zip(lender.param_names, lender.param_arrays, strict=True)) if lender else {}
        self.param_arrays: list[list[NDArray]] = [
            [it[name] for it in arguments] if name in arguments[0] else unused[name]
            for name in self.param_names
        ]
        self.grad_arrays: list[list[Any]] = [
            [it.get(name) for it in gradients] for name in self.param_names
        ]
        self.aux_arrays = [list(it) for it in zip(*(e.aux_arrays for e in self.execs), strict=True)]
        self.state_arrays = [[it[name] for it in arguments] for name in self.state_names]
        self.input_grad_arrays = [[it[name] for it in gradients] for name in self.data_names]
        self.data_arrays, self.label_arrays = (
            [
                [
                    (rows, it[name])
                    for rows, it in zip(self.slices, arguments, strict=True)
                    if name in it
                ]
                for name in names
            ]
            for names in (self.data_names, self.label_names)
        )

    def reshape(self, data_shapes: Shapes, label_shapes: Shapes | None) -> None:
        """Binds other shapes to the same parameters."""
        self.bind_exec(data_shapes, label_shapes, reshape=True)

    def _by_name(self) -> tuple[dict[str, list[NDArray]], dict[str, list[NDArray]]]:
        return (
            dict(zip(self.param_names, self.param_arrays, strict=True)),
            dict(zip(self.aux_names, self.aux_arrays, strict=True)),
        )

    def set_params(
        self,
        arg_params: Parameters | None,
        aux_params: Parameters | None,
        allow_extra: bool = False,
    ) -> None:
        """Copies parameters to every device. If one is refused, none is copied."""
        copies = []
        for given, own in zip((arg_params, aux_params), self._by_name(), strict=True):
            for name, value in (given or {}).items():
                if name not in own:
                    if not allow_extra and name not in self.arg_names:
                        raise _ValueError(f"set_params: there is no {name!r}; pass `allow_extra`")
                elif value.shape == own[name][0].shape:
                    copies += [(value, target) for target in own[name]]
                elif not name.endswith("label"):
                    shapes = f"{own[name][0].shape}, not {value.shape}"
                    raise _ValueError(f"set_params: {name!r} has the shape {shapes}")
        for value, target in copies:
            target[...] = value

    def get_params(self, arg_params: Parameters, aux_params: Parameters) -> None:
        """Writes the mean over the devices of each parameter into these dicts, on the CPU."""
        for found, own in zip((arg_params, aux_params), self._by_name(), strict=True):
            for name, copies in own.items():
                first, *rest = (it.as_in_context(cpu()) for it in copies)
                # A mean of the differences keeps equal copies exact, in every dtype.
                if (
                    rest
                    and first.stype == "default"
                    and all(it.shape == first.shape for it in rest)
                ):
                    first = first + nd.add_n(*(it - first for it in rest)) / len(copies)
                if _is_alike(found.get(name), first):
                    first.copyto(found[name])
                else:
                    found[name] = first.copy()

    def _load(self, batch: Any, kind: str, targets: list[Any], axes: list[int]) -> None:
        is_sliced = isinstance(batch, list)
        sources = [getattr(it, kind, None) or () for it in (batch if is_sliced else [batch])]
        if len(sources[0]) < len(targets) and kind == "data":
            raise _ValueError(
                f"forward: the batch has {len(sources[0])} arrays for {self.data_names}"
            )
        for at, (copies, axis) in enumerate(zip(targets[: len(sources[0])], axes, strict=False)):
            for device, (rows, target) in enumerate(copies):
                source = sources[device if is_sliced else 0][at]
                target[...] = source if is_sliced or len(copies) == 1 else _part(source, axis, rows)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Copies in a batch, or a list with one for each device, and runs the executors."""
        self._load(data_batch, "data", self.data_arrays, self.data_layouts)
        self._load(data_batch, "label", self.label_arrays, self.label_layouts)
        for executor in self.execs:
            executor.forward(self.for_training if is_train is None else is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Runs the executors backwards, each with its part of `out_grads`."""
        if not self.for_training:
            raise _ValueError("backward: the module was bound with `for_training=False`")
        heads = [] if out_grads is None else _as_list(out_grads)
        for executor, ctx, rows in zip(self.execs, self.contexts, self.slices, strict=True):
            parts = self._parts(heads, self.output_layouts, rows)
            executor.backward([it.as_in_context(ctx) for it in parts])

    def _parts(self, arrays: Sequence[Any], axes: Sequence[int], rows: slice) -> list[Any]:
        if len(self.execs) == 1:
            return list(arrays)
        padded = [*axes, *[0] * len(arrays)]
        return [_part(it, axis, rows) for it, axis in zip(arrays, padded, strict=False)]

    def get_output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        """The name of each output, and its shape for the whole batch."""
        return [
            (name, it.shape) for name, it in zip(self.output_names, self.get_outputs(), strict=True)
        ]

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> list[Any]:
        """The outputs from `begin` to `end`, each joined or else as a list by device."""
        outputs = [list(it) for it in zip(*(e.outputs for e in self.execs), strict=True)][begin:end]
        axes = self.output_layouts[begin:end]
        return _merge_multi_context(outputs, axes) if merge_multi_context else outputs

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, as `get_outputs`."""
        if not self.inputs_need_grad:
            raise _ValueError("get_input_grads: the module was bound without `inputs_need_grad`")
        gradients: list[Any] = self.input_grad_arrays
        return (
            _merge_multi_context(gradients, self.data_layouts) if merge_multi_context else gradients
        )

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The arrays of `state_names`. Those of several devices cannot be joined."""
        if merge_multi_context and len(self.execs) > 1 and self.state_arrays:
            raise _ValueError("get_states: with several devices, pass `merge_multi_context=False`")
        return [it[0] for it in self.state_arrays] if merge_multi_context else self.state_arrays

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        """Copies `states`, each an array or a list by device, or fills them all with `value`."""
        if (states is None) == (value is None):
            raise _TypeError("set_states: give either `states` or `value`")
        for at, copies in enumerate(self.state_arrays):
            given: Any = value if states is None else states[at]
            for device, target in enumerate(copies):
                if isinstance(given, list | tuple):
                    target[...] = given[device]
                else:
                    target[...] = (
                        given
                        if states is None
                        else self._parts([given], [0], self.slices[device])[0]
                    )

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric each device's labels and outputs, by name."""
        for device, (executor, rows) in enumerate(zip(self.execs, self.slices, strict=True)):
            own = (
                labels[device]
                if pre_sliced
                else self._parts(labels or (), self.label_layouts, rows)
            )
            names = self.label_names or [f"label{at}" for at in range(len(own))]
            outputs = dict(zip(self.output_names, executor.outputs, strict=True))
            eval_metric.update_dict(dict(zip(names, own, strict=False)), outputs)

    def install_monitor(self, mon: Any) -> None:
        """Has a `Monitor` watch the executors, and those that later replace them."""
        self._monitor = mon
        for executor in self.execs:
            mon.install(executor)
