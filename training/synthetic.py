"""Invented traffic of many kinds, from which the network learns how to read any service's past."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

DAY = 1440
TIMERS = (5, 10, 15, 15, 20, 30, 30, 60, 60, 60, 120, 180, 360, 720, DAY, DAY, DAY, DAY, 7 * DAY)


@dataclass(frozen=True)
class Series:
    load: np.ndarray
    """The true load in each tick."""
    rate: np.ndarray
    """What Prometheus would report."""
    window: int


def invent(rng: Generator, minutes: int) -> Series:
    hold = rng.choice([1, 4, 20], p=[0.2, 0.58, 0.22])  # Ticks for which one value of the load stands.
    times = np.arange(0, minutes + 20, hold / 4)
    if rng.random() < 0.1:
        return _measured(rng, np.repeat(_load_test(rng, times), hold))
    seasons = _seasons(rng, times)
    level = seasons * np.exp(_wander(rng, times) + _shifts(rng, times) + _contagion(rng, times))
    timers = sum(_timer(rng, times, seasons) for _ in range(rng.choice(4, p=[0.35, 0.35, 0.2, 0.1])))
    bursts = sum(_bursts(rng, times, seasons) for _ in range(rng.choice(3, p=[0.25, 0.5, 0.25])))
    background = 1.0 if rng.random() < 0.85 or np.ndim(timers + bursts) == 0 else _between(rng, 1e-4, 0.1)
    values = _noisy(rng, (level * background + timers + bursts * level) * _outages(rng, times))
    if rng.random() < 0.6:
        load = np.repeat(values, hold)
    else:
        load = np.interp(np.arange(len(values) * hold) / hold, np.arange(len(values)), values)
    if rng.random() < 0.3:
        load = _counted(rng, load, _between(rng, 100, 1e5))
    return _measured(rng, load)


def _load_test(rng: Generator, times: np.ndarray) -> np.ndarray:
    """A load generator's stages, which are what a scaler meets on its first day: flat, or a clean wave."""
    stages = np.cumsum(rng.random(len(times)) < times[1] / _between(rng, 15, 3000))
    heights = rng.lognormal(0, rng.uniform(0.1, 0.8), stages[-1] + 1)
    values = (heights * (rng.random(len(heights)) > 0.1))[stages]
    if rng.random() < 0.3:
        values = _smooth(values, times, _between(rng, 0.5, 20))
    elif rng.random() < 0.4:
        values = 1 + rng.uniform(0.1, 0.95) * np.sin(2 * np.pi * times / _between(rng, 12, 1500))
    return values * rng.lognormal(0, _between(rng, 1e-4, 0.1) * (rng.random() < 0.6), len(times))


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _smooth(values: np.ndarray, times: np.ndarray, minutes: float) -> np.ndarray:
    keep = np.exp(-times[1] / minutes)
    return lfilter([1 - keep], [1, -keep], values)


def _drift(rng: Generator, times: np.ndarray, minutes: float, tails: float = 30) -> np.ndarray:
    """A mean-reverting walk of about unit spread."""
    keep = np.exp(-times[1] / minutes)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_t(tails, len(times)).clip(-12, 12))


def _seasons(rng: Generator, times: np.ndarray) -> np.ndarray:
    day = np.arange(DAY) * 2 * np.pi / DAY
    decay = rng.uniform(1, 2.2)
    shape = sum(rng.normal() * np.cos(k * day + rng.uniform(0, 7)) / k**decay for k in range(1, 13))
    shape = np.exp(rng.uniform(0, 0.9) * shape / shape.std())
    if rng.random() < 0.4:
        shape = np.tanh(shape / _between(rng, 0.5, 3))  # A plateau through the working day.
    seasons = np.interp(times % DAY, np.arange(DAY), shape / shape.mean())
    if rng.random() < 0.4:
        weekend = (times / DAY + rng.uniform(0, 7)) % 7 < 2
        seasons *= 1 - rng.uniform(0, 0.6) * _smooth(weekend, times, 120)
    if rng.random() < 0.15:
        seasons *= 1 + rng.uniform(0.1, 0.95) * np.sin(2 * np.pi * times / _between(rng, 12, 720))
    return seasons


def _wander(rng: Generator, times: np.ndarray) -> np.ndarray:
    slow = _between(rng, 0.02, 0.4) * _drift(rng, times, _between(rng, 120, 3000))
    quick = _between(rng, 0.003, 0.35) * _drift(rng, times, _between(rng, 2, 90), _between(rng, 3, 30))
    quick *= _moods(rng, times, rng.uniform(0, 0.5))
    return (slow + (_smooth(quick, times, _between(rng, 1, 10)) if rng.random() < 0.5 else quick)).clip(-4, 4)


def _moods(rng: Generator, times: np.ndarray, spread: float) -> np.ndarray:
    """A factor that stays high or low for a while."""
    return np.exp(spread * _drift(rng, times, _between(rng, 20, 1500)))


def _presence(rng: Generator, times: np.ndarray) -> np.ndarray:
    """Some sources of load are there throughout; others begin, end or pause."""
    if rng.random() < 0.7:
        return np.ones(len(times))
    switches = np.cumsum(rng.random(len(times)) < times[1] / _between(rng, 200, 4 * DAY))
    return (switches + rng.integers(2)) % 2


def _shifts(rng: Generator, times: np.ndarray) -> np.ndarray:
    happens = rng.random(len(times)) < _between(rng, 0.02, 12) * times[1] / DAY
    steps = happens * rng.laplace(0, _between(rng, 0.03, 0.4), len(times))
    shifts = lfilter([1], [1, -np.exp(-times[1] / _between(rng, 60, 2000))], steps)
    return _smooth(shifts, times, _between(rng, 0.1, 8))


def _outages(rng: Generator, times: np.ndarray) -> np.ndarray:
    remaining = np.ones(len(times))
    for start in rng.uniform(0, times[-1], rng.poisson(_between(rng, 0.01, 3) * times[-1] / DAY)):
        first = int(start / times[1])
        remaining[first : first + 1 + int(_between(rng, 1, 60) / times[1])] = max(rng.uniform(-0.3, 0.9), 0)
    return remaining


def _pulses(
    rng: Generator, times: np.ndarray, starts: np.ndarray, heights: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Plateaus or decaying spikes, with a sharp or a gradual onset."""
    edges = np.zeros(len(times) + 1)
    first = (starts / times[1]).astype(int).clip(0, len(times))
    np.add.at(edges, first, heights)
    if rng.random() < 0.6:
        np.add.at(edges, (first + np.ceil(lengths / times[1]).astype(int)).clip(0, len(times)), -heights)
        pulses = np.maximum(np.cumsum(edges[:-1]), 0)
    else:
        pulses = lfilter([1], [1, -np.exp(-times[1] / np.median([*lengths, 1]))], edges[:-1])
    if rng.random() < 0.5:
        onset = _between(rng, 0.03, 0.4) * np.median([*lengths, 1])
        pulses = _smooth(_smooth(pulses, times, onset), times, onset / 2)
    return pulses


def _timer(rng: Generator, times: np.ndarray, seasons: np.ndarray) -> np.ndarray:
    period = rng.choice(TIMERS) if rng.random() < 0.92 else _between(rng, 3, 600)
    starts = np.arange(rng.uniform(0, min(period, times[-1])), times[-1], period)
    starts += rng.normal(0, _between(rng, 0.05, 1 + period / 150), len(starts)) * (rng.random() < 0.5)
    fires = rng.random(len(starts)) < min(rng.uniform(0.5, 1.8), 1)
    heights = _between(rng, 0.03, 1.5 if rng.random() < 0.7 else 12) * fires
    heights *= rng.gamma(shape := _between(rng, 1.5, 200), 1 / shape, len(starts))
    heights *= np.exp(rng.exponential(_between(rng, 0.01, 0.6), len(starts)))
    length = _between(rng, 0.7, max(period / 8, 1.5)) if rng.random() < 0.6 else rng.uniform(0.7, 2)
    lengths = length * rng.lognormal(0, rng.uniform(0, 0.7), len(starts))
    envelope = seasons ** rng.choice([0, 1, 1.5]) * _moods(rng, times, _between(rng, 0.02, 0.5))
    return _pulses(rng, times, starts, heights, lengths) * envelope * _presence(rng, times)


def _bursts(rng: Generator, times: np.ndarray, seasons: np.ndarray) -> np.ndarray:
    """Flash crowds, which come in clusters and more often by day."""
    per_day = _between(rng, 0.1, 40)
    chance = seasons * np.exp(rng.uniform(0, 1.5) * _drift(rng, times, _between(rng, 20, 600)))
    starts = times[rng.random(len(times)) < chance / chance.mean() * per_day * times[1] / DAY]
    size = _between(rng, 0.04, 0.7 if rng.random() < 0.75 else 4)
    heights = size * rng.lognormal(0, rng.uniform(0.1, 1.1), len(starts))
    length = _between(rng, 0.7, min(120, 400 / per_day))
    if rng.random() < 0.6:
        starts, heights = _with_aftershocks(rng, starts, heights, min(length, 8) * _between(rng, 0.5, 3))
    lengths = length * rng.lognormal(0, 0.6, len(starts))
    return _pulses(rng, times, starts, heights, lengths) * _presence(rng, times)


def _contagion(rng: Generator, times: np.ndarray) -> np.ndarray:
    """Log load from waves that multiply one another: sizes follow a power law, and a rise may go on."""
    if rng.random() < 0.55:
        return np.zeros(len(times))
    starts = rng.uniform(0, times[-1], rng.poisson(_between(rng, 0.3, 80) * times[-1] / DAY))
    length = _between(rng, 1.5, 25)
    waves = _with_aftershocks(rng, starts, np.ones(len(starts)), min(length, 8) * _between(rng, 0.3, 1.5))[0]
    heights = rng.exponential(_between(rng, 0.04, 0.5), len(waves))
    return 5 * np.tanh(_pulses(rng, times, waves, heights, length * rng.lognormal(0, 0.6, len(waves))) / 5)


def _with_aftershocks(
    rng: Generator, starts: np.ndarray, heights: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """News spreads: one wave may bring another, and a larger one."""
    follows, growth, spread = rng.uniform(0.3, 0.8), rng.uniform(-0.3, 0.35), rng.uniform(0.2, 0.9)
    waves = [(starts, heights)]
    for _ in range(5):
        kept = rng.random(len(starts)) < follows
        starts = starts[kept] + rng.exponential(gap, kept.sum())
        heights = heights[kept] * rng.lognormal(growth, spread, kept.sum())
        waves.append((starts, heights))
    starts, heights = np.concatenate(waves, axis=1)
    return starts, heights


def _noisy(rng: Generator, values: np.ndarray) -> np.ndarray:
    spread = _between(rng, 0.003, 0.9)
    if rng.random() < 0.5:
        values = values * rng.gamma(spread**-2, spread**2, len(values))
    elif rng.random() < 0.3:  # Clients and links have limits, so some noise has no tail at all.
        values = values * 2 * rng.beta(shape := max(0.5 * spread**-2, 0.8), shape, len(values))
    else:
        values = values * np.exp(0.7 * spread * rng.standard_t(_between(rng, 4, 40), len(values)).clip(-7, 7))
    return _counted(rng, values, _between(rng, 3, 3000)) if rng.random() < 0.4 else values


def _counted(rng: Generator, values: np.ndarray, mean: float) -> np.ndarray:
    """Requests arrive one by one, so a quiet hour is noisier than a busy one."""
    return rng.poisson(values / (values.mean() + 1e-9) * mean) / mean


def _measured(rng: Generator, load: np.ndarray) -> Series:
    window = int(rng.choice([1, 2, 4, 8, 20], p=[0.1, 0.05, 0.75, 0.06, 0.04]))
    rate = lfilter(np.full(window, 1 / window), 1, load)
    if rng.random() < 0.25:  # Scrapes are late, and fall between decisions.
        rate = lfilter([1 - (lag := rng.random()), lag], 1, rate)
        rate *= rng.lognormal(0, _between(rng, 0.001, 0.03), len(rate))
    if rng.random() < 0.12:  # The scaler's interval is longer than a tick.
        seen = np.arange(0, len(rate), rng.integers(2, 5))
        rate = np.interp(np.arange(len(rate)), seen, rate[seen])
    skip = window + rng.integers(1, 20)
    return Series(load[skip:].astype(np.float32), rate[skip:].astype(np.float32), window)
