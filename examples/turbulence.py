#!/usr/bin/env python3
"""Stir a square of fluid at random, and watch its small eddies merge into a few large ones.

It solves the Navier-Stokes equations in two dimensions by the pseudo-spectral method. The state is
the Fourier transform of the vorticity, which says how fast the fluid spins at each point. A
derivative is then only a product with `1j * k`, and the steps between two transforms fuse.
"""

import argparse
import time
from collections.abc import Iterator

import matplotlib.pyplot as plt
from ndweave import np
from tqdm import trange

FRAMES = 4


def simulate(size: int, duration: float) -> Iterator[np.ndarray]:
    """Gives the vorticity at the start, and then at even intervals."""
    kx, ky = np.fft.rfftfreq(size, 1 / size), np.fft.fftfreq(size, 1 / size)[:, None]
    k2 = kx**2 + ky**2
    inverse_k2 = np.where(k2 > 0, 1 / np.maximum(k2, 1), 0)
    # A product of two shorter waves than these would fold back onto the grid as a long one.
    is_resolved = k2 < (size / 3) ** 2
    # A finer grid can follow a thinner fluid, and needs shorter steps.
    viscosity, steps = 20 / size**2, max(round(duration * size / (FRAMES - 1) / 2), 1)
    dt = duration / (FRAMES - 1) / steps

    def rate(spin: np.ndarray) -> np.ndarray:
        def derivative(spectrum: np.ndarray, k: np.ndarray) -> np.ndarray:
            return np.fft.irfft2(1j * k * spectrum)

        stream = spin * inverse_k2
        u, v = derivative(stream, ky), -derivative(stream, kx)
        carried = u * derivative(spin, kx) + v * derivative(spin, ky)
        return -np.fft.rfft2(carried) * is_resolved - viscosity * k2 * spin

    noise = np.random.default_rng(0).standard_normal((size, size))
    spin = np.fft.rfft2(noise) * k2 * np.exp(-k2 / 50) * is_resolved
    spin *= 5 / np.fft.irfft2(spin).std()
    yield np.fft.irfft2(spin)
    for step in trange(1, (FRAMES - 1) * steps + 1, disable=None, leave=False):
        # The classic Runge-Kutta method.
        a = rate(spin)
        b = rate(spin + dt / 2 * a)
        c = rate(spin + dt / 2 * b)
        spin = spin + dt / 6 * (a + 2 * b + 2 * c + rate(spin + dt * c))
        if step % steps == 0:
            yield np.fft.irfft2(spin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, choices=[64, 128, 256, 512, 1024])
    parser.add_argument("--duration", type=float, default=12)
    parser.add_argument("--plot", default="turbulence.png")
    args = parser.parse_args()

    start = time.perf_counter()
    frames = list(simulate(args.size, args.duration))
    print("Root mean square vorticity:", *(f"{frame.std():.6f}" for frame in frames))
    print(f"It took {time.perf_counter() - start:.1f} s. The picture is in {args.plot}.")
    gap = np.zeros((args.size, args.size // 32))
    strip = np.hstack([part for frame in frames for part in (gap, frame / frame.std())][1:])
    plt.imsave(args.plot, np.asarray(strip), cmap="RdBu_r", vmin=-4, vmax=4)


if __name__ == "__main__":
    main()
