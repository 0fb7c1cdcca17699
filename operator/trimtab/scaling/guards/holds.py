"""Guards that hold off scaling down."""

import math

from trimtab.scaling.decision import Reason
from trimtab.scaling.guards.limit import Limit, Step
from trimtab.scaling.service.curve import LOW
from trimtab.scaling.service.model import BEYOND_NOISE
from trimtab.scaling.timeline import Timeline
from trimtab.scaling.traffic import STEADY

_SMALLEST_STEP, LARGEST_STEP = 1.04, 1.15
_VANISHED_WINDOWS = 5
_WARY_WINDOWS = 15


def errors(step: Step) -> Limit | None:
    if not step.failing:
        return None
    ratio, curve = step.seen.error_ratio, step.service.curve
    known = ratio is not None and 0 <= ratio < math.inf
    message = f"{ratio:.1%} of requests fail" if known else "The errorRatio query has no usable answer"
    # The errors may be load that is being shed.
    needed = math.ceil(step.load / curve.capacity) if curve else 0
    return Limit(Reason.ERRORS, message, max(step.seen.replicas, needed), notable=True)


def rollout(step: Step) -> Limit | None:
    if not step.rollout:
        return None
    return Limit(Reason.ROLLOUT, "A rollout is under way", step.seen.replicas, notable=True)


class Settling:
    """After a start, an outage or a rollout, the queries need a window to be whole again."""

    def __init__(self) -> None:
        self._since = self._last_seen = -math.inf

    def __call__(self, step: Step) -> Limit | None:
        time = step.seen.time
        if not 0 <= time - self._last_seen <= 3 * step.spec.interval + 5:
            self._since = time
        self._last_seen = -math.inf if step.missing or step.rollout or step.failing else time
        if time - self._since > step.spec.metrics.window:
            return None
        return Limit(Reason.SETTLING, "Waiting for a full window of sound metrics", step.seen.replicas)


class VanishedTraffic:
    """Traffic that falls away out of character is more often an outage upstream than a quiet hour."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._usual = self._last_load = 0.0
        self._negated_replicas = Timeline()

    def __call__(self, step: Step) -> Limit | None:
        seen, load = step.seen, step.load
        self._negated_replicas.record(seen.time, -seen.replicas)
        if step.missing:
            return None
        if self._since is None and load < 0.85 * self._last_load:
            self._since, self._usual = seen.time, step.traffic.usual_low()
        self._last_load = load
        if self._since is None:
            return None
        windows = (seen.time - self._since) / step.window
        if load >= self._usual * (0.85 if windows <= 1 else 0.1) or windows > 4 * _VANISHED_WINDOWS:
            self._since = None
            return None
        if windows <= _VANISHED_WINDOWS:
            # The policy may get ready for the traffic's return, as far as it had gone just before.
            just_before = self._since - _VANISHED_WINDOWS * step.window
            floor, ceiling = seen.replicas, -self._negated_replicas.lowest_since(just_before)
        else:
            floor, ceiling = _one_step_down(step, 4 / 3), seen.replicas
        message = f"Traffic fell from {self._usual:.3g} to {load:.3g} a second"
        return Limit(Reason.TRAFFIC_VANISHED, message, floor, ceiling)


class CheckedStep:
    """Never goes far beyond the load per replica that has been seen to meet the SLA."""

    def __init__(self) -> None:
        self._heard_at: float | None = None
        self._failed_at = -math.inf
        self._failed_load = self._survived_load = 0.0

    def __call__(self, step: Step) -> Limit:
        seen, proven, curve = step.seen, step.service.proven, step.service.curve
        if step.load or self._heard_at is None:
            self._heard_at = seen.time
        self._follow_breaches(step)
        since_breach = (seen.time - self._failed_at) / step.window
        if proven is None or curve is None:
            # Only a long silence is ground for shedding, and a longer one if the last traffic was too much.
            silent = (seen.time - self._heard_at) / step.window > _VANISHED_WINDOWS
            may_shed = silent and since_breach > 4 * _WARY_WINDOWS
            floor = _one_step_down(step, LARGEST_STEP) if may_shed else seen.replicas
            return Limit(Reason.CHECKED_STEP, "Too little is known yet of what a replica can serve", floor)
        tested = min(proven, curve.highest_tested)
        allowed = min(max(curve.capacities[LOW], _SMALLEST_STEP * tested), LARGEST_STEP * tested)
        floor = math.ceil(step.load / allowed)
        if since_breach < _WARY_WINDOWS and self._failed_load < curve.capacity:
            # The model said that this load was safe, so for now trust only what has been seen since.
            allowed = min(LARGEST_STEP * self._survived_load, 0.9 * self._failed_load)
            floor = max(floor, math.ceil(step.load / allowed)) if allowed else seen.replicas
        elif floor >= seen.replicas and self._may_try_one_fewer(step):
            floor = seen.replicas - 1
        message = "Shedding replicas in small steps, and checking latency after each"
        return Limit(Reason.CHECKED_STEP, message, min(floor, seen.replicas))

    def _follow_breaches(self, step: Step) -> None:
        time, pods = step.seen.time, step.pods
        if step.latency > BEYOND_NOISE * step.spec.sla.latency:
            load = step.load / max(pods.mean_ready, 1)
            goes_on = time - self._failed_at <= step.window
            self._failed_load = max(self._failed_load, load) if goes_on else load
            self._failed_at, self._survived_load = time, 0.0
        elif pods.most_ready and not step.in_breach:
            self._survived_load = max(self._survived_load, step.load / pods.most_ready)

    @staticmethod
    def _may_try_one_fewer(step: Step) -> bool:
        """With few replicas even one is a larger step. Take it once this count has long been comfortable."""
        pods, curve, replicas = step.pods, step.service.curve, step.seen.replicas
        if curve is None or replicas == 1 or step.seen.time - pods.last_change < 3 * step.window:
            return False
        load = step.load / (replicas - 1)
        if load >= 0.95 * curve.capacity:
            return False
        if load <= LARGEST_STEP * curve.highest_tested:
            return True
        if load > curve.capacities[LOW] and step.traffic.unrest > STEADY:
            return False  # Traffic that moves will try higher loads by itself, and in smaller steps.
        # The latency at one load alone says nothing of the slope, so it must then be far below the SLA.
        knows_slope = curve.lowest_seen < 0.8 * curve.highest_tested
        return replicas < 8 and (knows_slope or step.latency < step.spec.sla.latency * (1 - 1.6 / replicas))


def _one_step_down(step: Step, ratio: float) -> int:
    replicas = step.seen.replicas
    if step.seen.time - step.pods.last_change < 0.7 * step.window:
        return replicas
    return min(math.ceil(replicas / ratio), replicas - 1)
