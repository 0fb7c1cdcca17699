"""Headroom for the first minutes of a service that has no past."""

import math

from trimtab.scaling.cost import Prices
from trimtab.scaling.decision import Reason
from trimtab.scaling.guards.limit import Limit, Step

_WINDOWS = 10
# That the load outgrows the first replicas in those windows. For twice as many it is a quarter of this.
_CHANCE = 0.01
_MOST_GROWTH = 3


class Opening:
    """A first reading may be a lull, or a window that is not yet full. Only a dear breach buys any cover."""

    def __init__(self) -> None:
        self._floor: int | None = None

    def __call__(self, step: Step) -> Limit | None:
        known_for = step.traffic.age * step.traffic.tick_seconds
        if known_for > _WINDOWS * step.window or step.seen.history_pending:
            self._floor = None
            return None
        if self._floor is None:
            if not step.load or step.rollout or step.failing or step.in_breach:
                return None
            self._floor = _worth_having(step)
        return Limit(
            Reason.OPENING, "Keeping spare replicas until the traffic has a past to go by", self._floor
        )


def _worth_having(step: Step) -> int:
    """The count at which one more replica saves as much as it costs."""
    prices, ready = Prices.of(step.spec), max(step.seen.ready, 1)
    breach = prices.penalty(step.service.worst_ratio * prices.sla, step.startup)
    replica = prices.rent(1.0, _WINDOWS * step.window) + prices.replica_start
    return math.floor(min(math.cbrt(2 * _CHANCE * ready**2 * breach / replica), _MOST_GROWTH * ready))
