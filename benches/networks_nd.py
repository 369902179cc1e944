"""The networks in `nd`, for ndweave and MXNet. networks_torch.py has the same two names."""

import sys
from pathlib import Path

from ndweave import autograd, nd
from weights import CONVNET_SGD, CONVNET_WIDTHS

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from resnet18 import Weights, load_image, load_weights, resnet18

__all__ = ["Convnet", "load_image", "load_weights", "resnet18"]


class Convnet:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.trained = [w for name, w in weights.items() if "running" not in name]
        self.momenta = [nd.zeros_like(weight) for weight in self.trained]
        for weight in self.trained:
            weight.attach_grad()

    def logits(self, x: nd.NDArray) -> nd.NDArray:
        w = self.weights
        for stage, width in enumerate(CONVNET_WIDTHS):
            filters = w[f"conv{stage}.weight"]
            norm = [w[f"bn{stage}.{p}"] for p in ("weight", "bias", "running_mean", "running_var")]
            x = nd.Convolution(
                x, filters, no_bias=True, num_filter=width, kernel=(3, 3), pad=(1, 1)
            )
            x = nd.relu(nd.BatchNorm(x, *norm, eps=1e-5, fix_gamma=False))
            x = nd.Pooling(x, pool_type="max", kernel=(2, 2), stride=(2, 2))
        return nd.FullyConnected(x, w["fc.weight"], w["fc.bias"], num_hidden=10)

    def step(self, images: nd.NDArray, labels: nd.NDArray) -> None:
        with autograd.record():
            loss = -nd.pick(nd.log_softmax(self.logits(images)), labels).mean()
        loss.backward()
        for weight, momentum in zip(self.trained, self.momenta, strict=True):
            nd.sgd_mom_update(weight, weight.grad, momentum, out=weight, **CONVNET_SGD)
