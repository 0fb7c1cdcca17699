"""Fits the latency curve, so that its knee is known before a breach has to find it.

The candidates are idle x (1 + a u^k / (1 - u)) at utilisation u: from one worker's steady climb (k = 1)
to a large pool's cliff. Each is weighed by how well it explains the evidence.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from trimtab.scaling.service.evidence import Evidence, Floats

_EXPONENTS = np.repeat([1, 2, 3.5, 6, 10, 18], 4)[:, None]
_HEIGHTS = np.tile([0.3, 0.6, 1.05, 1.8], 6)[:, None] / _EXPONENTS
# Saturation, as a multiple of the highest load seen.
_LOG_REACH = np.sinh(np.linspace(-1.2, 4.6, 30)) * 0.04
_PLACES = np.arange(len(_LOG_REACH))
_ENDS, _FINE = np.array([0.005, 0.995]), 24
_UTILISATIONS = np.linspace(0.002, 0.998, 250)
# Far into a breach, latency tells the length of the queue and not the shape of the curve.
_DEEPEST = 1.6
_BORED, _WORTH_TESTING = 100, 1.1
_SETTLED = 0.6
_LITTLE, _MOST_DOUBT = 2, 3
_WELL_TESTED = 6
_LEAST_QUIET = 0.75
_MISFIT, _MISFIT_PER_RISE = 0.012, 0.08


def _log_rise(utilisation: Floats) -> Floats:
    """By (shape, utilisation)."""
    bounded = np.minimum(utilisation, 0.9999)
    return np.log1p(_HEIGHTS * bounded**_EXPONENTS / (1 - bounded))


_LOG_RISES = _log_rise(_UTILISATIONS)


@dataclass(frozen=True, slots=True)
class Curve:
    capacities: Floats
    """The load at which a replica breaks the SLA, by our belief: LOW, LIKELY and HIGH."""
    saturations: Floats
    """The load at which its queue grows without end, likewise."""
    loads: Floats
    log_latencies: Floats
    """The expected log latency at each of `loads`, which run up to saturation."""
    lowest_seen: float
    highest_seen: float
    highest_tested: float
    """The highest load with enough samples at or above it to show a rise through the noise."""
    quiet_capacity: float
    """The load above which noise alone often carries a reading over the SLA."""

    @property
    def capacity(self) -> float:
        return float(self.capacities[LIKELY])

    def log_latency(self, load: float) -> float:
        return float(np.interp(load, self.loads, self.log_latencies))


LOW, LIKELY, HIGH = range(3)


@dataclass(frozen=True, slots=True)
class _Candidates:
    """Arrays by (shape, saturation). Errors are also by group of evidence."""

    saturations: Floats
    capacities: Floats
    idle: Floats
    errors: Floats
    belief: Floats


def fit(evidence: Evidence, *, sla: float, proven: float, stalled: float) -> Curve:
    """`proven` is a load that has been seen to meet the SLA, and `stalled` the samples since it rose."""
    groups = weights, loads, _ = evidence.grouped(math.log(_DEEPEST * sla))
    weigh = partial(_weigh, groups=groups, noise=evidence.noise, sla=sla, proven=proven)
    rough = weigh(max(evidence.highest_load_within(_DEEPEST * sla) or 0, proven) * np.exp(_LOG_REACH))
    # Strong evidence falls between the rough grid's points, so look again where the belief lies.
    lowest, highest = rough.saturations[0].searchsorted(_quantiles(rough.saturations, rough.belief, _ENDS))
    found = weigh(np.interp(np.linspace(lowest - 1, highest + 1, _FINE), _PLACES, rough.saturations[0]))

    # Acting on the low end would never test anything higher. The longer the top load has been comfortable,
    # the bolder the guess; the checked step supplies the caution. Near the truth there is little left to win.
    low, high = _quantiles(found.capacities, found.belief, np.array([0.1, 0.9]))
    boredom = min(max(weights[-1], stalled / 6) / _BORED, 1) if high > _WORTH_TESTING * low else _SETTLED
    shares = np.array([0.1, 0.3 + 0.45 * boredom, 0.9])
    capacity = np.maximum(_quantiles(found.capacities, found.belief, shares), 0.8 * proven)
    saturation = np.maximum(_quantiles(found.saturations, found.belief, shares), capacity)
    typical = found.belief * np.exp(-((np.log(found.saturations / saturation[LIKELY]) / 0.05) ** 2))
    best = np.unravel_index(typical.argmax(), typical.shape)
    grid = _UTILISATIONS * found.saturations[best]
    # Where there is evidence it has the last word, since no real service follows the family exactly.
    correction = np.interp(grid, loads, -found.errors[best] * weights / (weights + 4))
    expected = found.idle[best] + _LOG_RISES[best[0]] + correction
    tested = max(int((np.cumsum(weights[::-1]) >= _WELL_TESTED).sum()) - 1, 0)
    quiet = np.interp(math.log(sla) - 2 * evidence.noise, np.maximum.accumulate(expected), grid)
    quiet = np.clip(quiet, _LEAST_QUIET * capacity[LIKELY], capacity[LIKELY])
    lowest_seen, highest_seen, highest_tested = loads[[0, -1, tested]].tolist()
    return Curve(
        capacity, saturation, grid, expected, lowest_seen, highest_seen, highest_tested, float(quiet)
    )


def _weigh(
    saturations: Floats, *, groups: tuple[Floats, Floats, Floats], noise: float, sla: float, proven: float
) -> _Candidates:
    weights, loads, logs = groups
    ceiling = math.log(_DEEPEST * sla)
    rises = _log_rise((loads / saturations[:, None]).ravel()).reshape(len(_EXPONENTS), -1, len(loads))
    variances = noise**2 / weights + (_MISFIT + _MISFIT_PER_RISE * (logs - logs.min())) ** 2
    votes = np.where(logs < ceiling - 0.01, 1, 1e-6) / variances
    idle = (logs - rises) @ (votes / votes.sum())
    errors = np.minimum(idle[..., None] + rises, ceiling) - logs
    # Student's t, so that one odd bin cannot drag the curve.
    belief = -3.5 * np.log1p(errors**2 / (6 * variances)).sum(axis=-1)

    room = math.log(sla) - idle
    capacities = saturations * [np.interp(*it, _UTILISATIONS) for it in zip(room, _LOG_RISES, strict=True)]
    belief -= np.minimum(np.maximum(1 - capacities / proven, 0) / 0.04, 4) ** 2 / 2
    # By Little's law a replica saturates with a request or more in flight, unless a CPU limit holds it back.
    belief -= np.minimum(np.maximum(-np.log(saturations) - idle, 0) * _LITTLE, _MOST_DOUBT)
    # Every ratio of saturations is as likely as any other.
    belief = np.exp(belief - belief.max()) * np.gradient(np.log(saturations))
    return _Candidates(np.broadcast_to(saturations, belief.shape), capacities, idle, errors, belief)


def _quantiles(values: Floats, belief: Floats, shares: Floats) -> Floats:
    order = np.argsort(values, axis=None)
    below = np.cumsum(belief.ravel()[order])
    return values.ravel()[order[np.searchsorted(below, shares * below[-1])]]
