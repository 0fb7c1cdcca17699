"""Picks the observations that tell the truth about the service, and teaches them to the model."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from trimtab.scaling.pods import Pods
from trimtab.scaling.service.evidence import Floats
from trimtab.scaling.service.model import ServiceModel
from trimtab.scaling.service.warmup import AGES
from trimtab.scaling.traffic import TICK

_ALL_OLD = np.zeros(AGES)
_MOST_COLD = 0.06
_PATIENCE = 20
_STEEPEST, _CLIMB_WEIGHT = 1.6, 0.3
_MOST_BREACH_SAMPLES = 200


@dataclass(slots=True)
class _Sample:
    time: float
    rate: float
    latency: float
    fewest_ready: int
    most_ready: int
    younger: Floats


class Sampler:
    def __init__(self, model: ServiceModel, pods: Pods) -> None:
        self._model = model
        self._pods = pods
        # A sample waits a window, until the loads on both sides of it are known.
        self._past: deque[_Sample] = deque()
        self._waiting: deque[_Sample] = deque()
        self._breach: list[tuple[float, float]] = []
        self._tested_at = -math.inf
        self._skipped_as_cold = self._deepest = 0.0
        self._shares: deque[tuple[float, Floats]] = deque()

    def add(self, time: float, rate: float, latency: float, *, window: float, interval: float) -> bool:
        """Takes an observation with sound metrics. Returns whether its pods were warm."""
        pods = self._pods
        shares = self._shares_younger(time, window)
        self._waiting.append(_Sample(time, rate, latency, pods.fewest_ready, pods.most_ready, shares))
        while self._waiting[0].time <= time - 0.7 * window:
            sample = self._waiting.popleft()
            while self._past and self._past[0].time < sample.time - max(0.8 * window, 1.5 * interval):
                self._past.popleft()
            self._teach(sample, window, weight=min(interval / min(TICK, window / 4), 1))
            self._past.append(sample)
        self._model.refit_if_due()
        return self._is_warm(shares)

    def discard(self) -> None:
        """Forgets what is not yet learned: trouble is noticed late, and has already tainted it."""
        self._waiting.clear()
        self._breach.clear()
        self._deepest = 0.0

    def _teach(self, sample: _Sample, window: float, *, weight: float) -> None:
        model = self._model
        if not (sample.rate > 0 and sample.latency > 0 and sample.fewest_ready):
            return
        load = 2 * sample.rate / (sample.fewest_ready + sample.most_ready)
        if sample.latency > model.sla:
            self._deepest = max(self._deepest, sample.latency)
            if (
                self._is_warm(sample.younger)
                and self._is_steady(sample)
                and len(self._breach) < _MOST_BREACH_SAMPLES
            ):
                self._breach.append((load, sample.latency))
            return
        model.learn_depth(self._deepest)
        self._deepest = 0.0
        if self._breach:
            model.learn_breach(sample.time, self._breach, weight=weight)
            self._breach = []
        plausible = model.is_plausible(load, sample.latency)
        model.prove(sample.rate / sample.most_ready, sample.latency)
        draining = any(other.latency > 2 * model.sla for other in self._past)
        if draining or not plausible:
            return
        if not self._is_steady(sample):
            self._learn_from_climb(sample, weight=weight)
            return
        if model.curve and model.seems_unchanged and load <= model.curve.highest_seen * 1.05:
            surprise = math.log(sample.latency) - model.curve.log_latency(load)
            model.warmup.learn(sample.younger, surprise, weight=weight)
        if not self._is_warm(sample.younger):
            self._skipped_as_cold += weight
        else:
            self._skipped_as_cold *= 0.9**weight
            model.learn(sample.time, load, sample.latency, weight=weight)
            if abs(sample.time - self._tested_at) >= 0.9 * window:
                self._tested_at = sample.time
                model.test_for_change(load, sample.latency)

    def _learn_from_climb(self, sample: _Sample, *, weight: float) -> None:
        """A rising load is never steady, but its latency is the only warning of a knee not yet found."""
        curve, load = self._model.curve, sample.rate / sample.most_ready
        is_news = curve is None or load > curve.highest_tested
        if is_news and self._peak(sample) <= _STEEPEST * load and self._is_warm(sample.younger):
            self._model.learn(sample.time, load, sample.latency, weight=_CLIMB_WEIGHT * weight)

    def _peak(self, sample: _Sample) -> float:
        return max(other.rate for other in (sample, *self._past, *self._waiting)) / sample.fewest_ready

    def _is_warm(self, younger: Floats) -> bool:
        # A service that is always adding a pod or two must still be learned.
        most = _MOST_COLD * (3 if self._skipped_as_cold > _PATIENCE else 1)
        return self._model.warmup.cold_share(younger) <= most

    def _is_steady(self, sample: _Sample) -> bool:
        """Whether the window hides no peak, whose latency would be put down to the lower average."""
        peak, mean = self._peak(sample), sample.rate / sample.most_ready
        if peak <= 1.08 * mean:
            return True
        curve = self._model.curve
        if curve is None or peak > curve.highest_seen:
            return False
        return curve.log_latency(peak) - curve.log_latency(mean) < 0.03

    def _shares_younger(self, time: float, window: float) -> Floats:
        """The share of ready pods younger than each age, averaged over the window as latency is."""
        ready = self._pods.ready
        if ready.lowest_since(time - (AGES + 1) * window) == self._pods.most_ready:
            self._shares.clear()
            return _ALL_OLD
        older = [ready.lowest_since(time - age * window) for age in range(1, AGES + 1)]
        self._shares.append((time, 1 - np.array(older) / ready.lowest_since(time)))
        while self._shares[0][0] <= time - 0.95 * window:
            self._shares.popleft()
        return sum((shares for _, shares in self._shares), _ALL_OLD) / len(self._shares)
