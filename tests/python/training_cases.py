"""Programs that use optimisers, metrics and modules, and that run alike on MXNet and on ndweave.

Each takes the package and returns numbers and text. Under real MXNet, `python training_cases.py
FOLDER` writes the answers that `mxnet_answers` holds.
"""

import json
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

CASES = defaultdict(dict)


def plain(value):
    """The value as JSON holds it, with floats cut to seven digits."""
    if hasattr(value, "asnumpy"):
        value = value.asnumpy()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [plain(it) for it in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value


def assert_alike(got, want, tolerance=1e-4, place=""):
    if isinstance(want, dict):
        assert sorted(got) == sorted(want), place
        for key in want:
            assert_alike(got[key], want[key], tolerance, f"{place}[{key!r}]")
    elif isinstance(want, list):
        assert isinstance(got, list) and len(got) == len(want), (place, got, want)
        for at, pair in enumerate(zip(got, want, strict=True)):
            assert_alike(*pair, tolerance, f"{place}[{at}]")
    elif isinstance(want, float):
        assert np.isclose(got, want, tolerance, tolerance / 50, equal_nan=True), (place, got, want)
    else:
        assert got == want, place


def answers(group):
    return json.loads((Path(__file__).parent / "mxnet_answers" / f"{group}.json").read_text())


def optimise(name, options, mx, dtype="float32", stypes=("default", "default")):
    """Five steps of a matrix and a bias, with the final weights and the matrix's state."""
    random = np.random.RandomState(1)
    schedule = mx.lr_scheduler.FactorScheduler(3, 0.5)
    names = {0: "a_weight", 1: "a_bias"}
    rates = {"learning_rate": 0.1, "lr_scheduler": schedule} if "wd" in options else {}
    optimizer = mx.optimizer.create(name, param_idx2name=names, **rates, **options)
    optimizer.set_lr_mult({"a_bias": 2})
    update = mx.optimizer.get_updater(optimizer)
    weights = [mx.nd.array(random.randn(3, n), dtype=dtype).tostype(stypes[0]) for n in (2, 1)]
    for step in range(5):
        grads = [random.randn(*it.shape) for it in weights]
        if stypes[1] != "default":
            grads[0][step % 3] = 0
        update([0, 1], [mx.nd.array(it, dtype=dtype).tostype(stypes[1]) for it in grads], weights)
    return weights, update.states[0], optimizer.num_update


OPTIMISERS = {
    "sgd": [{"momentum": 0.9}],
    "ccsgd": [],
    "nag": [{"momentum": 0.9}],
    "signum": [{"wd_lh": 0.1}, {"momentum": 0}],
    "dcasgd": [{"lamda": 0.5}],  # MXNet fails with a momentum.
    "test": [],
    "adam": [{"beta1": 0.5, "beta2": 0.8, "epsilon": 0.01, "begin_num_update": 2}],
    "adamax": [{"beta1": 0.5, "beta2": 0.8}],
    "nadam": [{"beta1": 0.5, "beta2": 0.8, "schedule_decay": 0.5}],
    "adagrad": [{"eps": 0.1}],
    "adadelta": [{"rho": 0.5, "epsilon": 0.01}],
    "rmsprop": [{"gamma1": 0.5, "clip_weights": 1}, {"centered": True, "gamma2": 0.5}],
    "ftrl": [{"lamda1": 0.3, "beta": 2}],
    "ftml": [{"beta1": 0.5, "beta2": 0.8}],
    "lamb": [{"bias_correction": False}, {"lower_bound": 1.0, "upper_bound": 1.5}],
    "lars": [{"momentum": 0.9, "eta": 0.5}, {"momentum": 0.9, "momentum_correction": False}],
    "lbsgd": [
        {"momentum": 0.9, "batch_scale": 2, "updates_per_epoch": 2, "warmup_strategy": it}
        for it in ("linear", "power2", "sqrt", "lars")
    ],
}
CONDITIONED = {"wd": 0.1, "rescale_grad": 0.5, "clip_gradient": 0.4}
for _name, _variants in OPTIMISERS.items():
    CASES["optimizers"][_name] = partial(optimise, _name, {})
    for _at, _options in enumerate(_variants or [{}]):
        CASES["optimizers"][f"{_name} {_at}"] = partial(optimise, _name, CONDITIONED | _options)
for _name in "sgd nag adam lamb rmsprop".split():
    _options = CONDITIONED | OPTIMISERS[_name][0] | {"multi_precision": True}
    CASES["optimizers"][f"{_name} float16"] = partial(optimise, _name, _options, dtype="float16")
for _name, _options in {
    "sgd": {"momentum": 0.9, "wd": 0.1},
    "adam": {"wd": 0.1},
    "adagrad": {},
    "ftrl": {},
    "groupadagrad": {},
}.items():
    for _stype in ("default", "row_sparse"):
        _case = partial(optimise, _name, _options, stypes=(_stype, "row_sparse"))
        CASES["optimizers"][f"{_name} sparse gradient, {_stype}"] = _case


def schedule(name, arguments, mx):
    rate = getattr(mx.lr_scheduler, name)(base_lr=0.5, warmup_begin_lr=0.1, **arguments)
    return [float(rate(update)) for update in (*range(12), 40)]


for _name, _arguments in {
    "FactorScheduler": {"step": 2, "factor": 0.5, "stop_factor_lr": 0.01},
    "MultiFactorScheduler": {"step": [2, 5, 20, 30], "factor": 0.5},
    "PolyScheduler": {"max_update": 10, "pwr": 3, "final_lr": 0.05},
    "CosineScheduler": {"max_update": 10, "final_lr": 0.05},
}.items():
    for _steps, _mode in [(0, "linear"), (4, "linear"), (3, "constant")]:
        _case = partial(
            schedule, _name, _arguments | {"warmup_steps": _steps, "warmup_mode": _mode}
        )
        CASES["optimizers"][f"{_name} {_steps} {_mode}"] = _case


def record(mx, folder):
    for group, cases in CASES.items():
        lines = [
            f"{json.dumps(name)}: {json.dumps(plain(case(mx)), separators=(',', ':'))}"
            for name, case in cases.items()
        ]
        (Path(folder) / f"{group}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    import mxnet

    record(mxnet, sys.argv[1])
