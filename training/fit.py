"""Fits the forecaster's network on synthetic traffic: `python -m training.fit`."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator
from scipy.special import expit

from training.samples import draw
from trimtab.scaling.forecast.features import COMPONENTS
from trimtab.scaling.forecast.network import NARROWEST, TAPER, WEIGHTS, Layers, activations, mixture

HIDDEN = (160, 128, 96)
BATCH = 2048
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
# The likelihood is counted three times, each time blind to how far below a threshold the load fell.
# Only the upper tail costs money, so the higher thresholds weigh more.
EMPHASIS = (1.0, 4.0, 4.0)


def loss_and_slopes(output: np.ndarray, batch: dict[str, np.ndarray]) -> tuple[float, np.ndarray]:
    """The censored negative log-likelihood, and its gradient by the network's output."""
    shares, centres, spreads = mixture(output, batch["anchors"].T)
    shifts = output[COMPONENTS : 2 * COMPONENTS]
    loss, slopes = 0.0, np.zeros((3, *shares.shape), np.float32)
    for emphasis, threshold in zip(EMPHASIS, batch["thresholds"].T, strict=True):
        exact = batch["outcomes"] > threshold
        z = ((np.maximum(batch["outcomes"], threshold) - centres) / spreads).clip(-11, 11)
        odds, steepness = z + TAPER * z * z * z, 1 + 3 * TAPER * z * z
        below, above = expit(odds), expit(-odds)
        joint = shares * below * np.where(exact, above * steepness / spreads, 1)
        likelihood = joint.sum(axis=0) + 1e-25
        weights = emphasis * batch["weights"] / len(likelihood)
        blame = joint / likelihood
        by_z = blame * (steepness * (exact * below - above) - exact * 6 * TAPER * z / steepness)
        by_log_spread = blame * exact - by_z * (z + shifts)
        loss -= float(weights @ np.log(likelihood))
        slopes += weights * np.stack([shares - blame, -by_z, by_log_spread * (1 - NARROWEST / spreads)])
    return loss, slopes.reshape(output.shape)


def gradients(layers: Layers, batch: dict[str, np.ndarray]) -> tuple[float, list[np.ndarray]]:
    *inputs, output = activations(layers, batch["features"].astype(np.float32).T)
    loss, slopes = loss_and_slopes(output, batch)
    found: list[np.ndarray] = []
    for (weights, _), value in zip(reversed(layers), reversed(inputs), strict=True):
        found[:0] = [slopes @ value.T, slopes.sum(axis=1, keepdims=True)]
        slopes = (weights.T @ slopes) * (value > 0)
    return loss, found


def orthogonal(matrix: np.ndarray) -> np.ndarray:
    """Brings every singular value near 1, by Newton-Schulz steps, which are quicker than an SVD."""
    if len(matrix) > len(matrix.T):
        return orthogonal(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def fit(rng: Generator, samples: dict[str, np.ndarray], steps: int) -> Layers:
    """Muon (momentum, made orthogonal), with a learning rate that warms up and then falls to nothing."""
    sizes = [samples["features"].shape[1], *HIDDEN, 3 * COMPONENTS]
    layers = [
        (rng.normal(0, inputs**-0.5, (outputs, inputs)).astype("f"), np.zeros((outputs, 1), "f"))
        for inputs, outputs in pairwise(sizes)
    ]
    parameters = [array for layer in layers for array in layer]
    means = [np.zeros_like(array) for array in parameters]
    losses = []
    for step in range(1, steps + 1):
        rows = rng.integers(len(samples["weights"]), size=BATCH)
        loss, found = gradients(layers, {name: array[rows] for name, array in samples.items()})
        rate = LEARNING_RATE * min(step / 100, 1 - step / steps)
        for parameter, gradient, mean in zip(parameters, found, means, strict=True):
            # The constant keeps dead units clear of slow subnormals.
            mean += 0.05 * (gradient - mean) + 1e-20
            direction = orthogonal(0.95 * mean + 0.05 * gradient) * 0.2 * max(parameter.shape) ** 0.5
            parameter -= rate * (direction + WEIGHT_DECAY * parameter)
        losses.append(loss)
        if step % 5000 == 0:
            print(f"step {step}: loss {np.mean(losses[-5000:]):.4f}", flush=True)
    return layers


def save(layers: Layers, path: Path) -> None:
    np.savez_compressed(path, *(array.astype(np.float16) for layer in layers for array in layer))


def main(series: int = 48_000, steps: int = 22_000, seed: int = 0, output: Path = WEIGHTS) -> None:
    samples = draw(np.random.default_rng(seed), series)
    save(fit(np.random.default_rng(seed), samples, steps), output)


if __name__ == "__main__":
    typer.run(main)
