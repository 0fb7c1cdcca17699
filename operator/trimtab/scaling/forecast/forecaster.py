"""Forecasts for the policy."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trimtab.scaling.forecast.character import CALM_MARGIN, Character
from trimtab.scaling.forecast.features import QUARTER_TROUGH, describe
from trimtab.scaling.forecast.network import activations, fitted_layers, mixture
from trimtab.scaling.forecast.tails import PLAIN, SURPRISING, Surge, Tail
from trimtab.scaling.traffic import Loads, Traffic, unrest_of

LONGEST_HORIZON = 60
_LONGEST_WINDOW = 20
_CHARACTER_TICKS = 40
_HOLD_TICKS = 20
_UNSETTLED_MARGIN, _RESTLESS_REACH = 1.8, 17
# Chances much smaller than this are extrapolation, too doubtful to pay rent for.
_DOUBTFUL = 1e-3


@dataclass(frozen=True, slots=True)
class Forecast:
    """A mixture for each horizon, as arrays by (component, horizon)."""

    floor: float
    tail: Tail
    surge: Surge | None
    shares: Loads
    centres: Loads
    spreads: Loads

    def chance_above(self, loads: Loads) -> NDArray[np.floating]:
        """Takes and returns arrays by (horizon, load)."""
        logs = np.log(loads + self.floor)
        distances = logs[:, None] - self.centres.T[:, :, None]
        distances /= self.spreads.T[:, :, None]
        chances = (self.shares.T[:, None, :] @ self.tail.chance_above(distances))[:, 0]
        chances *= chances / (chances + _DOUBTFUL)
        return np.maximum(chances, self.surge.chance_above(logs)) if self.surge else chances


class Forecaster:
    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._character = Character.of(traffic)
        self._character_age = traffic.age

    def credible_peak(self, provided: float, unrest: float) -> float:
        """The most load worth providing for, given the load that is `provided` for now.

        After one surge the forecast stays wide for hours, and a dear breach would justify waiting for the
        next at full strength. Nobody wants that, so a load beyond the recent range must be in character:
        a habit, or within the reach of traffic that never sits still.
        """
        character, lately = self._character, self._traffic.recent[-_HOLD_TICKS:].tolist()
        peak = max(lately)
        # A peak that has passed is a reason to keep replicas, but not to add any.
        worth_adding = _margin(unrest_of(lately)) * lately[-1]
        recent_reach = min(_margin(unrest) * peak, max(provided, worth_adding))
        restless_reach = lately[-1] + math.expm1(min(_RESTLESS_REACH * character.restlessness, 5)) * peak
        return max(recent_reach, restless_reach, character.habitual_reach)

    def forecast(self, horizons: tuple[int, ...], *, window: float) -> Forecast:
        """The load so many ticks ahead, from a rate that averages over `window` seconds."""
        traffic = self._traffic
        stale_after = min(traffic.age // 16, _CHARACTER_TICKS)
        if not 0 <= traffic.age - self._character_age < stale_after:
            self._character, self._character_age = Character.of(traffic), traffic.age
        window_ticks = min(max(round(window / traffic.tick_seconds), 1), _LONGEST_WINDOW)
        features, anchors, levels = describe(traffic, self._character, horizons, window_ticks)
        if self._character.is_plain_noise:
            tail, surge = PLAIN, None
        else:
            tail, surge = SURPRISING, Surge.of(level=float(levels[0]), lowest=float(levels[QUARTER_TROUGH]))
        output = activations(fitted_layers(), features)[-1]
        return Forecast(self._character.floor, tail, surge, *mixture(output, anchors))


def _margin(unrest: float) -> float:
    return min(CALM_MARGIN + 3 * unrest, _UNSETTLED_MARGIN)
