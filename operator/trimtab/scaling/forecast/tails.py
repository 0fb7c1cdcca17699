"""How far to believe the network's tails, which it learned on synthetic traffic."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trimtab.scaling.forecast.network import TAPER
from trimtab.scaling.traffic import Loads

_STEPS_PER_SPREAD = 32
_SPREADS = np.arange(-40, 40, 1 / _STEPS_PER_SPREAD)
_SURGE_RISE, _SURGE_CHANCE, _WIDEST_SURGE = 0.7, 0.03, 0.6


@dataclass(frozen=True, slots=True)
class Tail:
    chances: Loads
    """Of being above each of _SPREADS."""

    @classmethod
    def of(cls, shares_by_width: dict[float, float]) -> Self:
        z = _SPREADS / np.array(list(shares_by_width))[:, None]
        chances = list(shares_by_width.values()) @ (1 - np.tanh((z + TAPER * z**3) / 2)) / 2
        return cls(chances.astype(np.float32))

    def chance_above(self, spreads: Loads) -> Loads:
        """Of being so many spreads above a component's centre. Uses up its argument."""
        spreads *= _STEPS_PER_SPREAD
        spreads += len(_SPREADS) / 2
        return self.chances.take(spreads.astype(np.intp), mode="clip")


@dataclass(frozen=True, slots=True)
class Surge:
    """A load that has more than doubled may go on rising, by a power law, whatever the network expects."""

    level: float
    spread: float

    @classmethod
    def of(cls, *, level: float, lowest: float) -> Self | None:
        """From the log load now, and its lowest of late."""
        excess = level - lowest - _SURGE_RISE
        return cls(level, min(excess / 2, _WIDEST_SURGE)) if excess > 0.01 else None

    def chance_above(self, logs: Loads) -> Loads:
        return _SURGE_CHANCE * np.exp(np.minimum(self.level - logs, 0) / self.spread)


# Traffic that has shown outliers surprises more than the network expects, and plain noise less.
SURPRISING = Tail.of({0.9: 0.95, 3: 0.05})
PLAIN = Tail.of({0.9: 1})
