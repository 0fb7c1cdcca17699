"""The Structured policy: the forecast, through the learned curve, prices each replica at the margin."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from trimtab.api.scaler import SLAScalerSpec
from trimtab.scaling.cost import Prices
from trimtab.scaling.decision import Alternative
from trimtab.scaling.forecast.forecaster import LONGEST_HORIZON, Forecaster
from trimtab.scaling.margin import Floats, MarginalValue, States, Terms
from trimtab.scaling.policy import Situation
from trimtab.scaling.service.curve import LIKELY, Curve
from trimtab.scaling.service.model import ServiceModel
from trimtab.scaling.timeline import Timeline
from trimtab.scaling.traffic import STEADY, Loads, Traffic

_READY, _LATER = -2, -1
_MOST_HORIZONS = 6
_COLD_WORTH = 0.35
# Some reasons to change are the forecast's own noise, and on steady traffic most are.
# So the fee for a start is counted several times.
_RESTRAINT, _STEADY_RESTRAINT = 2, 4
# The most that a load beyond the credible peak is believed. Only a very dear breach pays rent against it.
_OUT_OF_CHARACTER = 5e-4
# The share of readings over the SLA at loads between the quiet capacity and the capacity.
_NOISY = 0.15
_LATER_TICKS = 8
_DISCOUNT_SECONDS = 1800
_NEARBY = np.arange(-3, 4)
_RATIOS = np.exp(np.sinh(np.linspace(-3.4, 4.2, 20)) * 0.07)


@dataclass(frozen=True, slots=True)
class _Outlook:
    counts: Loads
    states: States
    best: int
    breach_chances: Floats
    severities: Floats
    prices: Prices


class Structured:
    def __init__(self, spec: SLAScalerSpec, service: ServiceModel, traffic: Traffic) -> None:
        self._spec = spec
        self._service = service
        self._traffic = traffic
        self._forecaster = Forecaster(traffic)
        self._margin = MarginalValue()
        self._asked = Timeline()
        self._outlook: _Outlook | None = None

    def propose(self, situation: Situation) -> int:
        spec, curve, prices = self._spec, self._service.curve, situation.prices
        last, self._outlook = self._outlook, None
        self._asked.record(situation.time, situation.replicas)
        if curve is None:
            return spec.min_replicas  # With nothing known, it is the checked step that decides.
        current = min(max(situation.replicas, spec.min_replicas), spec.max_replicas)
        unrest = self._traffic.unrest
        peak = self._forecaster.credible_peak(current * curve.capacity, unrest)
        credible = math.ceil(peak / curve.capacity - 1e-6)
        counts = _counts_around(current, credible, spec.min_replicas, spec.max_replicas)
        if len(counts) == 1:
            return current
        startup = self._service.startup.estimate(spec)
        until_warm = startup + self._service.warmup.windows * spec.metrics.window
        restraint = _STEADY_RESTRAINT if unrest < STEADY else _RESTRAINT
        terms = Terms(
            fee=restraint * prices.replica_start / prices.rent(1.0, spec.interval),
            discount=math.exp(-spec.interval / _DISCOUNT_SECONDS),
            startup_steps=max(until_warm / spec.interval - 1, 0),
        )
        chances, severities = self._expected_breaches(curve, counts, situation.time, startup, until_warm)
        edge = min(int(counts.searchsorted(credible)), len(counts) - 1)
        doubt = 1 - _OUT_OF_CHARACTER / max(chances[edge], _OUT_OF_CHARACTER)
        severities[:, edge:] += doubt * (severities[:, edge, None] - severities[:, edge:])
        states, q = self._value(counts, current, severities, prices, terms, last)
        best = int(q.argmin())
        self._outlook = _Outlook(counts, states, best, chances, severities[_READY], prices)
        return int(counts[best])

    def _value(
        self,
        counts: Loads,
        current: int,
        severities: Floats,
        prices: Prices,
        terms: Terms,
        last: _Outlook | None,
    ) -> tuple[States, Floats]:
        """Learns from the last outlook. Returns each replica's state, and each count's Q, as a cost."""
        # Each column is now a slice of replicas, between one count and the next.
        widths = counts[1:] - counts[:-1]
        price_ratio = prices.penalty_per_hour / prices.replica_per_hour
        savings = (severities[:, :-1] - severities[:, 1:]) * (price_ratio / widths)
        forfeits = np.add.reduce(savings[:_LATER]) * (terms.startup_steps / (len(savings) - 1))
        states = self._margin.states(savings[_READY], savings[_LATER])
        if last:
            same = counts[1:-1].searchsorted(last.counts[1:])
            self._margin.learn(last.states, states[same], savings[_READY][same], forfeits[same], terms)

        advantages = savings[_READY] - 1 + self._margin.table[states]
        advantages += np.where(counts[1:] > current, -terms.fee, forfeits)
        q = np.zeros(len(counts))
        np.add.accumulate(-advantages * widths, out=q[1:])
        return states, q

    def _expected_breaches(
        self, curve: Curve, counts: Loads, time: float, startup: float, until_warm: float
    ) -> tuple[Floats, Floats]:
        """The chance of a breach by count; and expected latency / SLA in breach, by (horizon, count)."""
        tick = self._traffic.tick_seconds
        horizons = _horizons(min(max(round(until_warm / tick), 1), LONGEST_HORIZON - _LATER_TICKS))
        forecast = self._forecaster.forecast(horizons, window=self._spec.metrics.window)

        # Before a replica asked for now is warm, only those asked for early enough can serve.
        step_ends = [time + self._spec.interval + ahead * tick for ahead in horizons[:_READY]]
        in_time = [[self._asked_by(end - wait, time) for end in step_ends] for wait in (startup, until_warm)]
        limits = np.array([[*row, math.inf, math.inf] for row in in_time], np.float32)
        ready, warm = np.minimum(limits[:, :, None], counts)
        serving = warm + _COLD_WORTH * (ready - warm)

        loads, rises = self._breach_stairs(curve)
        above = forecast.chance_above((serving[:, :, None] * loads).reshape(len(horizons), -1))
        above = above.reshape(len(horizons), len(counts), len(loads))
        return above[_READY, :, 0], above @ rises

    def _asked_by(self, moment: float, now: float) -> float:
        # A count is recorded one step after it was asked for. The second is leeway for a late timer.
        still_possible = moment + 1 > now + self._spec.interval
        return math.inf if still_possible else self._asked.lowest_since(moment + 1)

    def _breach_stairs(self, curve: Curve) -> Loads:
        """Latency / SLA in breach, as loads per replica and how much it rises at each."""
        saturation = curve.saturations[LIKELY]
        # Past the clients' time-out a breach gets no deeper, but it lasts longer.
        if self._spec.sla.objective:
            # An objective counts every reading over the SLA, however deep, and noise causes some. Unless
            # those are priced too, they raise the price of a breach for ever and nothing is done about them.
            stairs = [(curve.capacity, 1.3 - _NOISY), (curve.quiet_capacity, _NOISY), (1.8 * saturation, 0.2)]
        else:
            overload = self._service.worst_ratio - 1
            stairs = [
                (curve.capacity, 1.3),
                (1.02 * saturation, overload),
                (1.8 * saturation, 0.2 + 0.3 * overload),
            ]
        return np.array(stairs, np.float32).T

    def alternatives(self) -> tuple[Alternative, ...]:
        if (outlook := self._outlook) is None:
            return ()
        prices, best = outlook.prices, outlook.best
        costs = prices.replica_per_hour * outlook.counts + prices.penalty_per_hour * outlook.severities
        rows = zip(outlook.counts.tolist(), costs.tolist(), outlook.breach_chances.tolist(), strict=True)
        return tuple(Alternative(int(count), *rest) for count, *rest in rows)[max(best - 2, 0) : best + 3]

    def forget_service(self) -> None:
        """The table is in units of rent, so it holds for the changed service too."""
        self._outlook = None

    def dump(self) -> dict[str, Any]:
        return self._margin.dump()

    def load(self, state: dict[str, Any]) -> None:
        self._margin = MarginalValue.load(state)


@cache
def _horizons(ready: int) -> tuple[int, ...]:
    """Ticks up to when a new replica is ready, close enough that no spike falls between; then one later."""
    until_ready = np.linspace(ready, 1, min(math.ceil((ready + 2) / 3), _MOST_HORIZONS))
    return (*(round(ticks) for ticks in reversed(until_ready.tolist())), ready + _LATER_TICKS)


@lru_cache(maxsize=2048)
def _counts_around(current: int, credible: int, lowest: int, highest: int) -> Loads:
    """Every count nearby and ever fewer further off, so that the work does not grow with the bounds."""
    counts = np.concatenate([current + _NEARBY, np.rint(current * _RATIOS), [credible]])
    return np.unique(counts.clip(lowest, min(max(2 * credible, current) + 2, highest))).astype(np.float32)
