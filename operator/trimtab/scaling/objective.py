"""Turns an objective, such as 99.5% of the time within the SLA, into the price of a breach."""

import math
from dataclasses import dataclass

# Overspending the allowance of this many seconds makes a breach e times dearer. The price is found fast on
# the first day. After that, letting each breach swing it would only cost rent.
_FIRST_PATIENCE, _PATIENCE = 10 * 3600, 20 * 3600
_MEMORY = 86400
# At the best trade, breaches are priced at about this share of the rent.
_TYPICAL_SHARE = 0.025
_MOST_PRESSURE, _LEAST_PRESSURE = 6, -3


@dataclass
class BreachPrice:
    pressure: float = 0.0
    usual_replicas: float = 1.0
    seconds: float = 0.0

    def observe(self, *, seconds: float, in_breach: bool, replicas: int, allowance: float) -> None:
        self.seconds = min(self.seconds + seconds, _MEMORY)
        self.usual_replicas += (replicas - self.usual_replicas) * seconds / self.seconds
        patience = _FIRST_PATIENCE + (_PATIENCE - _FIRST_PATIENCE) * self.seconds / _MEMORY
        self.pressure += (in_breach / allowance - 1) * seconds / patience
        self.pressure = min(max(self.pressure, _LEAST_PRESSURE), _MOST_PRESSURE)

    def per_hour(self, *, rent: float, allowance: float) -> float:
        return _TYPICAL_SHARE * rent * self.usual_replicas / allowance * math.exp(self.pressure)
