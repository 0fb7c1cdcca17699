"""The guards in their order of precedence."""

from collections.abc import Callable

from trimtab.scaling.decision import Decision, Reason
from trimtab.scaling.guards import authority, health, holds
from trimtab.scaling.guards.breach import Breach
from trimtab.scaling.guards.limit import Limit, Step
from trimtab.scaling.guards.opening import Opening

_POLICY_MESSAGE = "This count is the cheapest over the coming minutes, start fees included"
_TROUBLES = (Reason.PODS_USELESS, Reason.PODS_BLOCKED, Reason.REPLICAS_RESET)


class Guards:
    def __init__(self) -> None:
        self.breach = Breach()
        self._resets = authority.Resets()
        # Where two disagree, the earlier wins.
        self._table: tuple[Callable[[Step], Limit | None], ...] = (
            authority.stand_down,
            authority.bounds,
            authority.scale_down_disabled,
            authority.RateLimits(),
            health.LostReadiness(),
            health.MissingMetrics(),
            health.BlockedPods(),
            self.breach,
            self._resets,
            holds.errors,
            holds.rollout,
            holds.Settling(),
            holds.VanishedTraffic(),
            holds.CheckedStep(),
            Opening(),
        )
        self.troubles: dict[Reason, str] = {}

    def apply(self, step: Step, proposal: int) -> Decision:
        limits = [limit for guard in self._table if (limit := guard(step))]
        replicas, reason, message = proposal, Reason.POLICY, _POLICY_MESSAGE
        for limit in reversed(limits):
            allowed = int(min(max(replicas, limit.floor), limit.ceiling))
            if allowed != replicas or limit.notable:
                replicas, reason, message = allowed, limit.reason, limit.message
        self.troubles = {limit.reason: limit.message for limit in limits if limit.reason in _TROUBLES}
        if replicas != step.seen.replicas and step.spec.mode == "Active":
            self._resets.wrote(step.seen.time, replicas)
        return Decision(replicas, reason, message)
