"""Adds pods fast in a breach, for as long as they help."""

import math
from dataclasses import dataclass

from trimtab.scaling.decision import Reason
from trimtab.scaling.guards.limit import Limit, Step
from trimtab.scaling.service.curve import LOW

# An overloaded service reports only what it serves, so latency sets the step. Too many pods for a few
# minutes cost far less than a second round.
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 3
_FASTER = 0.7
_WARM_WINDOWS = 5
_QUIET_WINDOWS = 10
_TIMED_OUT_RATIO = 10
_AFFORDABLE_REPLICAS = 27


@dataclass
class _Trial:
    """The replicas before pods were added, and the worst that was seen with them."""

    replicas: int
    load: float
    latency: float


class Breach:
    def __init__(self) -> None:
        self._trial: _Trial | None = None
        self._last_seen = -math.inf
        self.useless = False

    def __call__(self, step: Step) -> Limit | None:
        seen, sla = step.seen, step.spec.sla.latency
        if not step.in_breach:
            quiet = (seen.time - self._last_seen) / step.window
            if not step.missing and quiet >= (1 if step.latency < 0.8 * sla else _QUIET_WINDOWS):
                self._trial, self.useless = None, False
            return None
        self._last_seen = seen.time
        arrived = max(step.pods.arrived, 1)
        since_arrival = seen.time - step.pods.last_arrival
        is_new = self._trial is None
        trial = self._trial = self._judge(self._trial or _Trial(arrived, step.load, step.latency), step)
        most = self._worth_trying(trial, step)
        self.useless = arrived >= min(most, step.spec.max_replicas) > trial.replicas and (
            since_arrival >= _WARM_WINDOWS * step.window
        )
        state = f"Latency is {step.latency:.3g}s against a target of {sla:g}s"
        if self.useless:
            message = (
                f"{state}, and going from {trial.replicas} to {arrived} replicas did not help; "
                "look for a bottleneck elsewhere, or a target below idle latency"
            )
            return Limit(Reason.PODS_USELESS, message, seen.replicas, seen.replicas, notable=True)
        serving = arrived if is_new or not _too_soon_to_tell(trial, step) else trial.replicas
        growth = min(max(step.latency / sla, _LEAST_GROWTH), _MOST_GROWTH)
        # The policy's guess at capacity is bold until it has been tested, and a breach is no time for that.
        curve = step.service.curve
        wanted = max(min(serving, arrived) * growth, step.load / curve.capacities[LOW] if curve else 0)
        return Limit(Reason.BREACH, state, max(min(math.ceil(wanted), most), seen.replicas), notable=True)

    def _judge(self, trial: _Trial, step: Step) -> _Trial:
        """Starts a new trial if the added pods have raised throughput in step, or lowered latency."""
        pods = step.pods
        if pods.arrived <= trial.replicas:
            return _Trial(max(pods.arrived, 1), max(trial.load, step.load), max(trial.latency, step.latency))
        curve = step.service.curve
        flat_out = max(trial.load / trial.replicas, curve.saturations[LOW] if curve else 0)
        serves_more = step.load > max(0.93 * flat_out * pods.mean_ready, 1.1 * trial.load)
        is_faster = step.latency < _FASTER * trial.latency and not _too_soon_to_tell(trial, step)
        if serves_more:
            return _Trial(pods.arrived, flat_out * pods.arrived, step.latency)
        # Once pods have room to spare by all that is known, whatever breach remains has another cause.
        is_busy = step.load > 0.75 * pods.arrived * (step.service.proven or 0)
        return _Trial(pods.arrived, step.load, step.latency) if is_faster and is_busy else trial

    def _worth_trying(self, trial: _Trial, step: Step) -> int:
        most = max(_MOST_GROWTH * trial.replicas, trial.replicas + 3)
        if step.service.proven:
            return max(most, math.ceil(1.5 * step.load / step.service.proven))
        # With no capacity known, requests that time out look the same whether 2 or 20 times the pods
        # are needed. A small service can afford to find out.
        timed_out = step.latency > _TIMED_OUT_RATIO * step.spec.sla.latency
        return max(most, _AFFORDABLE_REPLICAS) if timed_out else most


def _too_soon_to_tell(trial: _Trial, step: Step) -> bool:
    """For a window after pods arrive latency tells of the time before; for another it may be falling."""
    windows = 2 if step.latency < _FASTER * trial.latency else 0.9
    return step.pods.arrived > 1.25 * step.pods.ready.lowest_since(step.seen.time - windows * step.window)
