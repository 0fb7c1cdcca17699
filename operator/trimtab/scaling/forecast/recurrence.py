"""What the load did at this point of earlier periods."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from trimtab.scaling.traffic import MINUTES, RECENT_TICKS, TICKS_PER_MINUTE, Loads, Traffic

Places = NDArray[np.intp]

# In minutes. A timer of 10, 20 or 30 minutes recurs by the hour too, and one of 2 or 3 hours by six.
PERIODS = (5, 15, 60, 360, 1440, 10080)
# After the clock's periods comes one that is found in the traffic itself.
OWN, PERIOD_COUNT = len(PERIODS), len(PERIODS) + 1
_PERIODS_BY_THE_TICK = 3
_CYCLES = 12
_SHORTEST_OWN, _LONGEST_OWN = 8, RECENT_TICKS // 3
# A rate trails the load that it averages, so the aligned window opens at the moment asked about.
_ALIGNED_TICKS, _NEARBY_TICKS = (0, 1, 2, 3), (-6, -4, -2, 4, 5, 6, 8, 10)
_ALIGNED_MINUTES, _NEARBY_MINUTES = (0, 0, 1, 1), (-4, -3, -2, -1, 2, 3, 4, 5)

LAST, MEAN, HIGHEST, NEARBY, LAST_RISE, MEAN_RISE, HIGHEST_RISE, LOWEST_RISE = range(8)
_AVERAGE = np.full(_CYCLES, 1 / _CYCLES, np.float32)


def own_period(logs: Loads) -> tuple[int, float, float]:
    """The lag, in ticks, at which the autocorrelation has rebounded most; how far; and to what."""
    longest = min(len(logs) * 2 // 3, _LONGEST_OWN)
    if longest <= _SHORTEST_OWN:
        return _SHORTEST_OWN, 0.0, 0.0
    size = 1 << (len(logs) + longest).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(logs - logs.mean(), size)) ** 2)[:longest]
    correlations = sums / (sums[0] + 1e-6)
    rebounds = correlations - np.minimum.accumulate(correlations)
    lag = _SHORTEST_OWN + int(rebounds[_SHORTEST_OWN:].argmax())
    return lag, float(rebounds[lag]), float(correlations[lag])


def cycles_known(age: int, own_ticks: int) -> tuple[int, ...]:
    own = min(min(age, RECENT_TICKS - 10) // own_ticks, _CYCLES)
    return (*_cycles_in(min(age // TICKS_PER_MINUTE, MINUTES - 10)), own)


@lru_cache(maxsize=1024)
def _cycles_in(minutes: int) -> tuple[int, ...]:
    return tuple(min(minutes // period, _CYCLES) for period in PERIODS)


def recurrence(traffic: Traffic, floor: float, horizons: tuple[int, ...], own_ticks: int) -> Loads:
    """Log loads by (statistic, period, horizon). A rise is applied to the present load."""
    cycles = cycles_known(traffic.age, own_ticks)
    by_the_clock = _by_the_clock(horizons, traffic.tick % TICKS_PER_MINUTE, cycles[:OWN])
    loads = traffic.buffer.take(np.concatenate([by_the_clock, _by_tick(horizons, own_ticks, cycles[OWN])], 2))
    aligned = len(_ALIGNED_TICKS) + 1
    level = np.log(np.maximum.reduce(loads[1:aligned]) + floor)
    rise = level - np.log((loads[0] + floor) / (traffic.recent[-1] + floor))
    nearby = np.log(np.maximum.reduce(loads[1:].reshape(-1, loads.shape[-1])) + floor)
    levels = [level[0], _AVERAGE @ level, np.maximum.reduce(level), nearby]
    rises = [rise[0], _AVERAGE @ rise, np.maximum.reduce(rise), np.minimum.reduce(rise)]
    return np.concatenate(levels + rises).reshape(-1, PERIOD_COUNT, len(horizons))


@lru_cache(maxsize=256)
def _by_the_clock(horizons: tuple[int, ...], phase: int, cycles: tuple[int, ...]) -> Places:
    minutes_ahead = (np.array(horizons) + phase) // TICKS_PER_MINUTE
    columns = [
        _by_tick(horizons, period * TICKS_PER_MINUTE, known)
        if place < _PERIODS_BY_THE_TICK
        else RECENT_TICKS + _places(MINUTES, period, known, minutes_ahead, _ALIGNED_MINUTES + _NEARBY_MINUTES)
        for place, (period, known) in enumerate(zip(PERIODS, cycles, strict=True))
    ]
    return np.concatenate(columns, axis=2)


@lru_cache(maxsize=1536)
def _by_tick(horizons: tuple[int, ...], period: int, known: int) -> Places:
    return _places(RECENT_TICKS, period, known, np.array(horizons), _ALIGNED_TICKS + _NEARBY_TICKS)


def _places(length: int, period: int, known: int, ahead: Places, offsets: tuple[int, ...]) -> Places:
    """Places in a series by (offset, cycle, horizon). Offset 0 is that cycle's present."""
    # Where fewer cycles are known they repeat; where none is, everything reads as the present.
    back = 1 + np.arange(_CYCLES)[:, None] % max(known, 1) + (ahead + max(_ALIGNED_TICKS)) // period
    then = length - 1 - back * period * (known > 0)
    return np.concatenate([then[None], then + ahead + np.array(offsets)[:, None, None]]).clip(0, length - 1)
