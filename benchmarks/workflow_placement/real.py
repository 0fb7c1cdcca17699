"""Thirty runs from cold of every contender on every case, and their waste."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.pages import RESULTS, write_table
from benchmarks.workflow_placement.cases import DEADLINES, RUNS, TUNED_ON, Case, cases, pairs
from benchmarks.workflow_placement.contenders import (
    CONTENDERS,
    PADDED,
    PEERS,
    first_run_yardsticks,
    lower_bound,
)
from benchmarks.workflow_placement.markets import KINDS

PAGE = "workflows.md"
CACHE = Path(__file__).parents[2] / ".cache" / "workflows"
RELEASES = ("Level", "Eager")
ALL, FIRST = slice(RUNS), slice(1)
STAGES = {"1": FIRST, "2 and 3": slice(1, 3), "4 to 6": slice(3, 6), "7 to 30": slice(6, RUNS), "All": ALL}


@dataclass(frozen=True)
class Result:
    """Arrays are by run. Money is in units of the best mean score that was found for the case."""

    dag: str
    market: str
    held_out: tuple[bool, bool]
    """The recording, and the market."""
    release: str
    tightness: str
    cost: dict[str, np.ndarray]
    met: dict[str, np.ndarray]
    waste: dict[str, np.ndarray]
    bound: float
    yardsticks: dict[str, bool]


def play(case: Case, name: str, *, reuse: bool) -> np.ndarray:
    path = CACHE / name / f"{case.dag} {case.kind.name} {case.release} {case.deadline:.3f}.json"
    if not (reuse and path.exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(case.play(CONTENDERS[name](case))))
    return np.array(json.loads(path.read_text()))


def result(case: Case, reuse: Collection[str]) -> Result:
    runs = {name: play(case, name, reuse=name in reuse) for name in CONTENDERS}
    runs["Fastest plan"] = np.array(case.fastest)
    met = {name: one[:, 1] <= case.deadline for name, one in runs.items()}
    scores = {name: one[:, 0] + case.miss * ~met[name] for name, one in runs.items()}
    best = min(score.mean() for score in scores.values())
    return Result(
        case.dag,
        case.kind.name,
        (not case.dag.startswith(TUNED_ON), case.kind.held_out),
        case.release,
        case.tightness,
        cost={name: one[:, 0] / best for name, one in runs.items()},
        met=met,
        waste={name: score / best - 1 for name, score in scores.items()},
        bound=lower_bound(case) / best,
        yardsticks=first_run_yardsticks(case),
    )


def waste(results: list[Result], name: str) -> float:
    return float(np.mean([one.waste[name] for one in results]))


def met(results: list[Result], name: str, where: str = "Fastest plan", runs: slice = ALL) -> str:
    return f"{np.concatenate([one.met[name][runs][one.met[where][runs]] for one in results]).mean():.1%}"


def _groups() -> Iterator[tuple[str, Callable[[Result], bool]]]:
    yield "All", lambda one: True
    yield "Tuned on", lambda one: one.held_out == (False, False)
    yield "Held-out DAGs", lambda one: one.held_out[0]
    yield "Held-out markets", lambda one: one.held_out[1]
    yield "Both held out", lambda one: all(one.held_out)


def _summary(title: str, results: list[Result]) -> list[str]:
    own, best = waste(results, "Trimtab"), min(PEERS, key=lambda name: waste(results, name))
    return [
        f"{title} ({len(results)})",
        f"{own:.0%}",
        f"{waste(results, best):.0%} ({best})",
        f"**{own / waste(results, best):.2f}**",
        f"{own / waste(results, PADDED):.2f}",
        met(results, "Trimtab"),
        met(results, "Trimtab", runs=FIRST),
    ]


def _contender(results: list[Result], name: str) -> list[str]:
    cells = [name]
    for release in RELEASES:
        some = [one for one in results if one.release == release]
        cost = np.mean([one.cost[name] for one in some])
        cells += [f"{waste(some, name):.0%}", f"{cost:.2f}", met(some, name)]
    return cells


def _write_misses(results: list[Result]) -> None:
    groups = {f"`{kind.name}`": [one for one in results if one.market == kind.name] for kind in KINDS}
    groups["All"] = results
    rows = [
        [title, *(met(some, "Trimtab", runs=runs) for some in groups.values())]
        for title, runs in STAGES.items()
    ]
    write_table(PAGE, "stages", ["Run", *groups], rows)

    reachable = [[one for one in some if one.met["Fastest plan"][0]] for some in groups.values()]
    rows = [[name, *(met(some, name, runs=FIRST) for some in reachable)] for name in ("Trimtab", "HEFT")]
    rows += [
        [name, *(f"{np.mean([one.yardsticks[name] for one in some]):.1%}" for some in reachable)]
        for name in results[0].yardsticks
    ]
    write_table(PAGE, "first", ["First runs met", *groups], rows)


def plot(results: list[Result]) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained", sharey=True)
    for axes, release in zip(panels, RELEASES, strict=True):
        for name in ("Trimtab", "ProLiS", PADDED, "IC-PCP", "HEFT", "Fastest pool"):
            by_run = np.mean([one.waste[name] for one in results if one.release == release], axis=0)
            axes.plot(np.arange(RUNS) + 1, 100 * by_run, label=name)
        axes.set(title=release, xlabel="Run")
    panels[0].set(ylabel="Waste, %", ylim=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(RESULTS / "workflows-waste.png", dpi=90)


def run(folder: Path, reuse: Collection[str]) -> None:
    results = [result(case, reuse) for path, kind in pairs(folder) for case in cases(path, kind)]
    header = ["Cases", "Waste", "Best peer's", "Ratio", "Ratio to padded ProLiS", "Met", "Met, first run"]
    groups = {
        f"{release}, {title.lower().replace('dags', 'DAGs')}": [
            r for r in results if r.release == release and has(r)
        ]
        for release in RELEASES
        for title, has in _groups()
    }
    write_table(PAGE, "waste", header, [_summary(title, some) for title, some in groups.items() if some])
    groups = {f"Market `{kind.name}`": [r for r in results if r.market == kind.name] for kind in KINDS}
    groups |= {f"Deadline {one}": [r for r in results if r.tightness == one] for one in DEADLINES}
    write_table(PAGE, "kinds", header, [_summary(title, some) for title, some in groups.items() if some])
    columns = [f"{release}: {what}" for release in RELEASES for what in ("waste", "cost", "met")]
    write_table(PAGE, "contenders", ["", *columns], [_contender(results, name) for name in results[0].met])
    wins = np.mean(
        [one.waste["Trimtab"].mean() <= min(waste([one], peer) for peer in PEERS) for one in results]
    )
    hindsight = np.mean([min(waste([one], peer) for peer in PEERS) for one in results])
    others = [
        ["Cases in which no peer scores better than Trimtab", f"{wins:.0%}"],
        [
            "Waste against the best peer of each case, picked afterwards",
            f"{waste(results, 'Trimtab') / hindsight:.2f}",
        ],
        ["Deadlines met where the fastest single pool meets them", met(results, "Trimtab", "Fastest pool")],
        ["The same, first runs", met(results, "Trimtab", "Fastest pool", FIRST)],
        ["Best score found, above the lower bound", f"{np.mean([1 / one.bound - 1 for one in results]):.0%}"],
    ]
    write_table(PAGE, "others", ["Over all cases", ""], others)
    _write_misses(results)
    plot(results)
