"""The networks as PyTorch's users write them. networks_nd.py has the same two names."""

import torch
from torch.nn import functional as F
from weights import CONVNET_SGD, CONVNET_WIDTHS

Weights = dict[str, torch.Tensor]


def batch_norm(w: Weights, name: str, x: torch.Tensor, training: bool = False) -> torch.Tensor:
    parts = ("running_mean", "running_var", "weight", "bias")
    return F.batch_norm(x, *(w[f"{name}.{part}"] for part in parts), training=training)


@torch.no_grad()
def resnet18(w: Weights, x: torch.Tensor) -> torch.Tensor:
    x = F.conv2d(x, w["conv1.weight"], stride=2, padding=3)
    x = F.max_pool2d(F.relu(batch_norm(w, "bn1", x), inplace=True), 3, stride=2, padding=1)
    for layer in range(1, 5):
        for block, stride in ((f"layer{layer}.0", min(layer, 2)), (f"layer{layer}.1", 1)):
            y = F.conv2d(x, w[f"{block}.conv1.weight"], stride=stride, padding=1)
            y = F.relu(batch_norm(w, f"{block}.bn1", y), inplace=True)
            y = batch_norm(w, f"{block}.bn2", F.conv2d(y, w[f"{block}.conv2.weight"], padding=1))
            if stride > 1:
                x = F.conv2d(x, w[f"{block}.downsample.0.weight"], stride=stride)
                x = batch_norm(w, f"{block}.downsample.1", x)
            y += x
            x = F.relu(y, inplace=True)
    return F.linear(F.adaptive_avg_pool2d(x, 1).flatten(1), w["fc.weight"], w["fc.bias"])


class Convnet:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        trained = [w.requires_grad_() for name, w in weights.items() if "running" not in name]
        self.optimiser = torch.optim.SGD(trained, **CONVNET_SGD)

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        w = self.weights
        for stage in range(len(CONVNET_WIDTHS)):
            x = F.conv2d(x, w[f"conv{stage}.weight"], padding=1)
            x = F.relu(batch_norm(w, f"bn{stage}", x, training=True), inplace=True)
            x = F.max_pool2d(x, 2)
        return F.linear(x.flatten(1), w["fc.weight"], w["fc.bias"])

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        F.cross_entropy(self.logits(images), labels).backward()
        self.optimiser.step()
