"""The request rate's past: every 15 s for half a day, and each minute's peak for a week."""

import base64
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Loads = NDArray[np.float32]

TICK = 15.0
TICKS_PER_MINUTE = 4
TICKS_PER_HOUR = 240
RECENT_TICKS = 13 * TICKS_PER_HOUR
MINUTES = 7 * 1440 + 120
# The most unrest that counts as steady traffic.
STEADY = 0.3

# Stored loads are rounded to steps of 0.4%, which keeps a week of pure noise under 40 kB.
_STEPS_PER_E_FOLD = 256
_SMALLEST_LOAD = 1e-4


def tick_for(window: float) -> float:
    """Metrics with a window of seconds belong to a trial or a very quick service, whose clock runs faster."""
    return TICK if window >= 2 * TICK else max(window / TICKS_PER_MINUTE, 1.0)


def unrest_of(loads: list[float]) -> float:
    """How far the lowest lies below the highest, from 0 to 1."""
    return 1 - min(loads) / (max(loads) + 1e-9)


class Traffic:
    def __init__(self, tick_seconds: float = TICK) -> None:
        self.tick_seconds = tick_seconds
        # One buffer, so that a single gather reads both series. Each ends with the present.
        self.buffer: Loads = np.zeros(RECENT_TICKS + MINUTES, np.float32)
        self.tick = 0
        self.age = 0
        """How many ticks are known."""
        self.borrowed = False
        """Whether this is another service's past: its shape may hold, but not its size."""

    @property
    def recent(self) -> Loads:
        return self.buffer[:RECENT_TICKS]

    @property
    def minutes(self) -> Loads:
        return self.buffer[RECENT_TICKS:]

    def record(self, time: float, load: float, *, bridge: float) -> None:
        """Adds a sample. A gap of up to `bridge` seconds is interpolated."""
        if self.borrowed and load > 0:
            self.borrowed = False
            if lately := float(self.recent[-20:].mean()):
                self.buffer *= min(load / lately, 1e6)
        tick = round(time / self.tick_seconds)
        gap = tick - self.tick
        if self.age == 0 or abs(gap) >= MINUTES * TICKS_PER_MINUTE:
            self.buffer[:] = load
            self.tick, self.age = tick, 1
        elif gap < -TICKS_PER_MINUTE:  # The clock was set back: carry on from the new time.
            self.tick = tick
        elif gap > 1 and gap * self.tick_seconds <= bridge:
            self.extend(np.linspace(self.recent[-1], load, gap + 1, dtype=np.float32)[1:])
        elif gap > 1:
            # A straight line would pass for calm traffic; the last hour, repeated, keeps its character.
            self.extend(np.resize(self.recent[-TICKS_PER_HOUR:], gap))
        elif gap == 1:
            self._advance()
        self.recent[-1] = load
        self.minutes[-1] = max(self.recent[-1 - self.tick % TICKS_PER_MINUTE :].tolist())

    def _advance(self) -> None:
        self.tick += 1
        self.age += 1
        self.recent[:-1] = self.recent[1:]
        if self.tick % TICKS_PER_MINUTE == 0:
            self.minutes[:-1] = self.minutes[1:]

    def extend(self, loads: Loads) -> None:
        """Appends one load for each of the next ticks."""
        since_the_minute = np.concatenate([self.recent[-1 - self.tick % TICKS_PER_MINUTE :], loads])
        peaks = np.maximum.reduceat(since_the_minute, np.arange(0, len(since_the_minute), TICKS_PER_MINUTE))
        self.minutes[:] = np.concatenate([self.minutes[:-1], peaks])[-MINUTES:]
        self.recent[:] = np.concatenate([self.recent, loads])[-RECENT_TICKS:]
        self.tick += len(loads)
        self.age += len(loads)

    def prepend(self, earlier: "Traffic") -> None:
        """Takes the past from `earlier`, where that reaches further back. It is used up."""
        if earlier.tick_seconds != self.tick_seconds or earlier.age <= self.age:
            return
        if self.age and self.tick > earlier.tick:
            own = min(self.tick - earlier.tick, self.age, RECENT_TICKS)
            earlier.record((self.tick - own) * self.tick_seconds, float(self.recent[-own]), bridge=0)
            earlier.extend(self.recent[-own:])
        self.buffer[:] = earlier.buffer
        self.tick, self.age = earlier.tick, earlier.age

    def usual_low(self) -> float:
        """The load that the last hour stayed above for nine tenths of the time."""
        hour = np.sort(self.recent[-min(self.age, TICKS_PER_HOUR) :])
        return float(hour[len(hour) // 10])

    @property
    def unrest(self) -> float:
        """Of the last quarter hour."""
        return unrest_of(self.recent[-TICKS_PER_HOUR // 4 :].tolist())

    @property
    def known_minutes(self) -> Loads:
        return self.minutes[-1 - self.age // TICKS_PER_MINUTE :]

    def dump(self) -> dict[str, Any]:
        codes = np.rint(np.log1p(self.buffer / _SMALLEST_LOAD) * _STEPS_PER_E_FOLD).astype("<i2")
        steps = np.diff(codes, prepend=np.int16(0)).astype("<i2")
        loads = base64.b64encode(steps.tobytes()).decode()
        return {"tickSeconds": self.tick_seconds, "tick": self.tick, "age": self.age, "loads": loads}

    @classmethod
    def load(cls, state: dict[str, Any]) -> Self:
        traffic = cls(float(state["tickSeconds"]))
        codes = np.cumsum(np.frombuffer(base64.b64decode(state["loads"]), "<i2"))
        traffic.buffer[:] = np.expm1(codes / _STEPS_PER_E_FOLD) * _SMALLEST_LOAD
        traffic.tick, traffic.age = int(state["tick"]), int(state["age"])
        return traffic
