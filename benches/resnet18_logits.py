#!/usr/bin/env python3
"""Compare the ResNet-18 example's logits with PyTorch's, on the trained weights and a photo."""

import argparse
import sys
from pathlib import Path

import networks_nd
import networks_torch
import numpy as np
import torch

TOLERANCE = 1e-3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="default: the example's")
    parser.add_argument("--weights", type=Path, help="default: the example's")
    args = parser.parse_args()

    weights, image = networks_nd.load_weights(args.weights), networks_nd.load_image(args.image)
    ours = networks_nd.resnet18(weights, image).asnumpy()
    tensors = {name: torch.tensor(weight.asnumpy()) for name, weight in weights.items()}
    theirs = networks_torch.resnet18(tensors, torch.tensor(image.asnumpy())).numpy()
    difference = np.abs(ours - theirs).max()
    print(f"ndweave says class {ours.argmax()} and PyTorch says class {theirs.argmax()}")
    print(f"logits of up to {np.abs(theirs).max():.1f} differ by at most {difference:.1e}")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
