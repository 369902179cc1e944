"""Writes a random program, running each step as it goes to learn what the next may use.

NumPy arrays mirror the program's arrays and share memory as those should. They supply each call's
operands to the references, so rounding errors never build up from step to step.
"""

import contextlib
import math
import random
import re
from dataclasses import dataclass, field

import numpy as np
import vocabulary
from agreement import ROUNDING, is_identical, magnitude
from numpy_reference import reduction
from proposals import DTYPES, LARGEST, propose
from rows import (
    BATCH_NORMS,
    CHANGES_INPUTS,
    CHOOSING,
    MOVING,
    POINTWISE,
    RANDOM,
    REDUCING,
    ROWS,
    TAKES_SPARSE,
    Input,
    spelling,
)
from vocabulary import evaluate, mx, nd, observe

# isort: split
from layouts import OTHER_LAYOUTS

FUSING = sorted(POINTWISE) * 3 + sorted(REDUCING | MOVING) + ["dot", "FullyConnected", "sum"] * 4
NAME = re.compile(r"\bv\d+\b")


@dataclass
class Variable:
    name: str
    mirror: np.ndarray
    dtype: str
    stype: str
    # The variable whose memory it shares.
    owner: str
    is_row_major: bool
    # Whether its values suit an operator whose result is sensitive to rounding.
    is_tame: bool

    def seen(self):
        return self.mirror.copy(), self.dtype, self.stype


@dataclass
class Line:
    text: str
    # The owners of the memory that it writes, and of all that it touches.
    writes: set
    touches: set
    # Its results, if they are sums that may round differently when fused.
    sums: list = field(default_factory=list)
    is_sensitive: bool = False


@dataclass
class Call:
    """One call of an operator: an expression over `operands`, and what ndweave made of it."""

    row: str
    attributes: dict
    expression: str
    operands: dict
    inputs: list
    outputs: list
    is_differentiated: bool
    results: list = None
    # The results from new row-major arrays without `out`, if the call had anything else.
    plain_results: list = None
    line: int = 0

    @property
    def is_exact(self):
        return not self.is_differentiated and (self.row in POINTWISE or self.row in MOVING)

    @property
    def has_signed_zeros(self):
        """Whether the sign of a result that is zero is defined. A sparse array does not keep it."""
        seen = [*self.operands.values(), *filter(None, self.results)]
        is_dense = all(stype == "default" for _, _, stype in seen)
        return self.is_exact and is_dense and self.row not in CHOOSING

    @property
    def is_sensitive(self):
        """Whether the order of a sum, or the storage, may change the answer beyond rounding."""
        operands = self.operands.values()
        is_sparse = any(stype != "default" for _, _, stype in operands)
        if self.is_exact and not is_sparse:
            return False
        # An element that a sparse array does not store stays 0, beside an infinity or over a 0.
        is_quotient = self.row in ("broadcast_div", "elemwise_div")
        if is_sparse and is_quotient and not self.operands[self.inputs[1]][0].all():
            return True
        # Cut to integers, a regular matrix may be singular, and then the signs of Q are open.
        if self.row == "_linalg_qr" and any(dtype not in ROUNDING for _, dtype, _ in operands):
            return True
        # The mean of integers is a sum of floats.
        rounded = [x for x, dtype, _ in operands if dtype in ROUNDING or self.row == "mean"]
        if is_sparse and not all(np.isfinite(x).all() for x in rounded):
            return True
        return not self.is_exact and any(may_overflow(self, x) for x in rounded)


class Fault(Exception):
    """Something is wrong with the last line."""


def may_overflow(call, x):
    """Whether it depends on the order of the terms if a partial result stays in range."""
    limits = np.finfo("float64" if x.dtype == "float64" else "float32")
    if call.row in ("prod", "nanprod"):
        logarithms = np.log(abs(np.where(np.isfinite(x) & (x != 0), x, 1).astype("float64")))
        axes = {key: call.attributes[key] for key in ("axis", "exclude") if key in call.attributes}
        up, down = (reduction(np.sum)(it.clip(0), **axes) for it in (logarithms, -logarithms))
        # What has vanished matters only if large factors were still to come.
        return bool(np.any((up > np.log(limits.max)) | (down > -np.log(limits.tiny)) & (up > 40)))
    return magnitude(x) > math.sqrt(float(limits.max) / max(4 * x.size, 1))


def is_tame(x):
    return x.size == 0 or -100 <= x.min() <= x.max() <= 100


class Program:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.layout_rng = np.random.default_rng(seed)
        self.scope = dict(vars(vocabulary))
        self.lines, self.calls, self.variables, self.live = [], [], {}, []
        self.steps = self.refusals = 0
        self.is_recorded = self.rng.random() < 0.15
        # The names of the arrays that get a gradient, and of all that depend on those.
        self.leaves, self.recorded = [], set()
        self.dtype = self.rng.choice(DTYPES)

    def write(self, steps):
        rng = self.rng
        try:
            if self.is_recorded:
                self.run("mx.autograd.set_recording(True)")
            while self.steps < steps:
                kind = rng.random() if self.live else 0
                if kind < 0.25:
                    self.call(rng.choice(ROWS))
                elif kind < 0.83:
                    self.call(rng.choice(FUSING), self.recent())
                elif kind < 0.92:
                    self.view(self.recent())
                elif kind < 0.98:
                    self.assign(self.recent())
                else:
                    self.note(rng.choice([f"{self.recent().name}.wait_to_read()", "nd.flush()"]))
            for variable in self.variables.values():
                self.check_mirror(variable)
            self.finish()
        finally:
            mx.autograd.set_recording(False)

    def finish(self):
        names = ", ".join(it.name for it in self.live)
        text = f"results = [{names}]"
        if heads := [it.name for it in self.live if it.name in self.recorded]:
            text += f" + backward([{', '.join(heads)}], [{', '.join(self.leaves)}])"
        self.run(text)

    def recent(self):
        return self.live[-1] if self.rng.random() < 0.6 else self.rng.choice(self.live)

    def note(self, text, writes=(), sums=()):
        """Adds a line without running it."""
        owner = {name: name for name in writes} | {
            name: self.variables[name].owner
            for name in NAME.findall(text)
            if name in self.variables
        }
        self.lines.append(Line(text, {owner[it] for it in writes}, set(owner.values()), list(sums)))

    def run(self, text, writes=(), sums=()):
        self.note(text, writes, sums)
        try:
            exec(text, self.scope)
        except mx.MXNetError as error:
            raise Fault(f"it raises {error}") from None

    def new_names(self, count=1):
        return [f"v{len(self.variables) + at}" for at in range(count)]

    def adopt(self, name, mirror=None, owner=None):
        x = self.scope[name]
        values, dtype, stype = observe(x)
        if mirror is not None and not is_identical(values, mirror):
            raise Fault(f"{name} is not what NumPy selects")
        mirror = values if mirror is None else mirror
        is_row_major = stype != "default" or lies_row_major(x)
        variable = Variable(
            name, mirror, dtype, stype, owner or name, is_row_major, is_tame(mirror)
        )
        self.variables[name] = variable
        if 0 < mirror.size <= LARGEST or self.rng.random() < 0.3:
            self.live.append(variable)
        return variable

    def check_mirror(self, variable):
        values = self.scope[variable.name].asnumpy()
        if not is_identical(values, variable.mirror):
            self.note(f"print({variable.name})", [variable.name])
            raise Fault(f"{variable.name} does not hold what was written to it")

    def overwrite(self, variable, values, index=...):
        variable.mirror[index] = values
        for it in self.variables.values():
            if it.owner == variable.owner:
                it.is_tame = is_tame(it.mirror)

    def fresh(self, spec, dtype, form="plain", stype="default"):
        rng, [name] = self.rng, self.new_names()
        if spec.pattern is not None:
            text = f"tiled({spec.pattern}, {spec.shape}, {dtype!r})"
        else:
            bounds = f"{spec.low}, {spec.high}"
            text = f"values({rng.randrange(99_999)}, {spec.shape}, {dtype!r}, {bounds}, {form!r})"
        text += ", 'bfloat16'" * (dtype == "bfloat16")
        if stype != "default":
            text += f", stype={stype!r}"
        elif rng.random() < 0.12:
            strides = rng.choice(OTHER_LAYOUTS)(self.layout_rng, spec.shape)
            text += f", strides={strides}"
        text = f"{name} = array({text})"
        if self.is_recorded and "float" in dtype and spec.pattern is None and rng.random() < 0.7:
            text += f"; {name}.attach_grad()"
            self.leaves.append(name)
            self.recorded.add(name)
        self.run(text, [name])
        return self.adopt(name)

    def operand(self, row, spec, dtype, form):
        """A variable for an input: a living one, one of two overlapping views, or a new one."""
        rng, is_simple = self.rng, row in POINTWISE or row in MOVING
        if spec.pattern is not None or spec.dtype:
            return self.fresh(spec, spec.dtype or rng.choice([dtype, dtype, "float32", "int32"]))
        if row not in CHANGES_INPUTS and form != "regular":
            fits = [
                it
                for it in self.live
                if it.mirror.shape == spec.shape
                and (it.is_tame or is_simple)
                and (it.dtype == dtype or rng.random() < 0.2)
            ]
            if fits and rng.random() < (0.8 if row in FUSING else 0.2):
                return rng.choice(fits)
        if rng.random() < 0.04:
            dtype = rng.choice(DTYPES)
        # A sparse table with no rows refuses any index, even if the result would be empty.
        is_void = row in ("Embedding", "take") and spec.shape == (0, 0)
        if spec.shape and rng.random() < (0.12 if row in TAKES_SPARSE else 0.01) and not is_void:
            stype = rng.choice(["csr", "row_sparse"]) if len(spec.shape) == 2 else "row_sparse"
            return self.fresh(spec, dtype, form if form == "regular" else "holes", stype)
        if form == "plain" and (is_simple or row in REDUCING or row in ("dot", "batch_dot")):
            form = rng.choice(["plain"] * 4 + ["ties", "large", "extreme"])
            spec = Input(spec.shape, -3, 3) if rng.random() < 0.5 else spec
        if spec.shape and form == "plain" and rng.random() < 0.08:
            longer = Input((spec.shape[0] + 1, *spec.shape[1:]), spec.low, spec.high)
            whole = self.fresh(longer, dtype)
            return rng.choice([self.select(whole, "1:"), self.select(whole, ":-1")])
        return self.fresh(spec, dtype, form)

    def call(self, row, subject=None):
        if self.is_recorded and row in CHANGES_INPUTS:
            return
        for boldness in (1, 0.7, 0.4, 0):
            before = len(self.lines), len(self.variables), len(self.leaves), list(self.live)
            if self.try_call(row, subject, boldness):
                return
            self.refusals += 1
            del self.lines[before[0] :], self.leaves[before[2] :]
            while len(self.variables) > before[1]:
                self.recorded.discard(self.variables.popitem()[0])
            self.live = before[3]

    def try_call(self, row, subject, boldness):
        rng = self.rng
        if subject and not (subject.is_tame or row in POINTWISE or row in MOVING):
            subject = None
        example = propose(row, rng, subject and subject.mirror.shape, boldness)
        if any(math.prod(it.shape) > LARGEST for it in example.inputs):
            return False
        dtype = subject.dtype if subject else rng.choice([self.dtype, rng.choice(DTYPES)])
        dtype = dtype if rng.random() < 2 * boldness else "float32"
        inputs = []
        for at, spec in enumerate(example.inputs):
            form = "regular" if example.needs_regular_matrix and not at else "plain"
            if not at and subject and subject.mirror.shape == spec.shape:
                inputs.append(subject)
            else:
                inputs.append(self.operand(row, spec, "float32" if "mp_" in row else dtype, form))
        call = self.describe(row, example.attributes, inputs)
        with mx.autograd.pause():
            plain = evaluate(call.expression, self.plain_operands(call), call.outputs)
        if isinstance(plain, str):
            forget_failures()
            is_refusal = plain.startswith(("_", "MXNetError", "MemoryError"))
            if not is_refusal or "bug in" in plain or "panick" in plain:
                self.note(call.expression)
                raise Fault(f"it raises {plain}")
            return False
        if any(values.size > LARGEST for values, _, _ in plain):
            return False
        self.issue(call, inputs, plain)
        return True

    def describe(self, row, attributes, inputs):
        names = [it.name for it in inputs]
        is_differentiated = (
            not self.is_recorded
            and any("float" in it.dtype for it in inputs)
            and (row in BATCH_NORMS or row not in CHANGES_INPUTS)
            and self.rng.random() < (0.08 if row in POINTWISE else 0.25)
        )
        arguments = ["*x"] if is_differentiated else list(names)
        arguments += (f"{key}={value!r}" for key, value in attributes.items())
        expression = f"{spelling(row)}({', '.join(arguments)})"
        if is_differentiated:
            expression = f"differentiate(lambda *x: {expression}, {', '.join(names)})"
        if row in RANDOM or row in ("LeakyReLU", "RNN"):
            expression = f"mx.random.seed({self.rng.randrange(99)}) or {expression}"
        operands = {it.name: it.seen() for it in inputs}
        outputs = names if row in CHANGES_INPUTS else []
        return Call(row, attributes, expression, operands, names, outputs, is_differentiated)

    def plain_operands(self, call):
        # With sparse operands an update is lazy, which means something else.
        if call.outputs:
            return call.operands
        return {name: (x, dtype) for name, (x, dtype, _) in call.operands.items()}

    def issue(self, call, inputs, plain):
        rng, row = self.rng, call.row
        count, target = len(plain) - len(call.outputs), None
        # In place, this update decays the new weights and not the old, as MXNet's does.
        takes_out = not call.is_differentiated and not ("nag" in row and call.attributes.get("wd"))
        if count == 1 and rng.random() < 0.25 and takes_out:
            values, dtype, _ = plain[0]
            owners = {it.owner for it in inputs}
            fits = [
                it
                for it in (inputs[:1] if call.outputs else self.live)
                if (it.mirror.shape, it.dtype) == (values.shape, dtype)
                and it.owner not in self.leaves
            ]
            overlapping = [it for it in fits if it.owner in owners]
            target = rng.choice(overlapping * 4 + fits) if fits else None
        names = [target.name] if target else self.new_names(count)
        if target:
            text = f"{call.expression[:-1]}, out={target.name})"
        elif count == 1 and not call.is_differentiated:
            text = f"{names[0]} = {call.expression}"
        else:
            text = f"[{', '.join(names)}] = {call.expression}"
        call.line = len(self.lines)
        self.run(text, names + call.outputs, [] if call.is_exact else names + call.outputs)
        self.lines[-1].is_sensitive = call.is_sensitive
        # Neither a write to no elements nor one of a constant puts its target on the tape.
        is_followed = not target or (target.mirror.size and row in POINTWISE)
        if is_followed and self.recorded & set(call.inputs):
            self.recorded.update(names)
        try:
            changed = [*filter(None, [target]), *(inputs if call.outputs else [])]
            for it in changed:
                self.overwrite(it, self.scope[it.name].asnumpy())
            made = [] if target else [self.adopt(name) for name in names]
        except mx.MXNetError as error:
            raise Fault(f"reading its result raises {error}") from None
        call.results, call.plain_results = [it.seen() for it in made + changed], plain
        if target:
            # `out` keeps its storage type, and an update's own weight is not left as it was.
            call.results[0] = (*call.results[0][:2], target.stype)
            if call.outputs:
                call.results[1] = None
        self.calls.append(call)
        self.steps += 1
        for it in dict.fromkeys(it.name for it in inputs + made[1:]):
            if it not in names[:1] and rng.random() < 0.7:
                self.drop(self.variables[it])

    def drop(self, variable):
        """Lets go of a handle, so that the default engine need not store its values."""
        if variable.name not in self.leaves and any(it is variable for it in self.live):
            self.live = [it for it in self.live if it is not variable]
            self.note(f"del {variable.name}")

    def any_index(self, shape):
        def part(extent):
            start, stop = sorted(self.rng.randint(0, extent) for _ in range(2))
            choices = [":", ":", "1:", ":-1", "::2", "::-1", f"{start}:{stop}"]
            return self.rng.choice(choices + [str(start - 1)] * (extent > 0 and len(shape) > 1))

        parts = [part(extent) for extent in shape[: self.rng.choice([1, 1, 2, 4])]]
        return ", ".join(
            parts[:-1] if all(":" not in it for it in parts) and len(parts) == len(shape) else parts
        )

    def select(self, source, index):
        """A contiguous selection is a view, and any other a copy."""
        [name], mirror = self.new_names(), eval(f"x[{index}]", {"x": source.mirror})
        is_view = mirror.flags.c_contiguous
        return self.derive(f"{name} = {source.name}[{index}]", source, mirror, is_view)

    def derive(self, text, source, mirror, is_view):
        [name] = self.new_names()
        self.run(text, [source.name] if is_view else [name])
        if source.name in self.recorded:
            self.recorded.add(name)
        self.steps += 1
        return self.adopt(name, mirror if is_view else mirror.copy(), source.owner * is_view)

    def view(self, source):
        shape, [name] = source.mirror.shape, self.new_names()
        if source.stype != "default" or not shape:
            return
        if (kind := self.rng.random()) < 0.6:
            self.select(source, self.any_index(shape))
        elif kind < 0.75 and len(shape) > 1:
            self.derive(f"{name} = {source.name}.T", source, source.mirror.T, is_view=False)
        elif source.is_row_major and source.mirror.size:
            new = self.rng.choice([(-1,), (shape[-1], -1), (1, -1, shape[0])])
            text = f"{name} = {source.name}.reshape({new})"
            self.derive(text, source, source.mirror.reshape(new), is_view=True)

    def assign(self, target):
        """Writes a number, a shifted part of the same array, or another array to a selection."""
        shape, rng = target.mirror.shape, self.rng
        if target.stype != "default" or not shape or target.owner in self.leaves:
            return
        if (kind := rng.random()) < 0.4:
            skipped = ":, " * rng.randrange(len(shape))
            index, other = rng.choice([("1:", ":-1"), (":-1", "1:"), (":", "::-1")])
            index, source = skipped + index, f"{target.name}[{skipped}{other}]"
        elif kind < 0.6:
            index, source = self.any_index(shape), "1"
        else:
            index = self.any_index(shape)
            part = eval(f"x[{index}]", {"x": target.mirror}).shape
            source = self.fresh(Input(part[rng.randrange(len(part)) :]), target.dtype).name
        text = f"{target.name}[{index}] = {source}"
        self.run(text, [target.name])
        exec(text, {name: it.mirror for name, it in self.variables.items()})
        self.overwrite(target, target.mirror)
        self.check_mirror(self.variables[target.owner])
        self.steps += 1

    def behind(self, last):
        """The lines that line number `last` depends on, and itself."""
        needed, kept = set(self.lines[last].touches), [self.lines[last]]
        for line in reversed(self.lines[:last]):
            if line.writes & needed or "set_recording" in line.text:
                needed |= line.touches
                kept.append(line)
        return [line.text for line in reversed(kept)]


def lies_row_major(x):
    step = 1
    for extent, stride in zip(x.shape[::-1], mx.tensor.layout(x)[::-1], strict=True):
        if extent > 1 and stride != step:
            return False
        step *= extent
    return True


def forget_failures():
    with contextlib.suppress(mx.MXNetError):
        nd.waitall()
