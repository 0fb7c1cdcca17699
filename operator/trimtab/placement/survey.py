"""Tries pools that may be quicker, while no known placement makes the deadline safe.

One slow task is enough to make a run late, so trying a few tasks in each of many runs puts all of
those runs at risk. A survey moves every task at once, and is over after a run for each pool.
"""

import numpy as np
from scipy.special import ndtr

from trimtab.placement.arrays import Flags, Floats, pick
from trimtab.placement.menu import Menu
from trimtab.placement.stakes import Stakes

# What is found is expected to serve this many later runs.
RUNS_AHEAD = 12
# A pool is a candidate if it would be quicker at this many standard deviations below what is expected.
PLAUSIBLE = 2.0
# A task that has run on this many pools is not moved again, however many more there are.
MOST_POOLS = 6


def surveying(menu: Menu, stakes: Stakes) -> Menu:
    """With tasks held to their most promising untried pool, if what that may save is worth the risk."""
    beliefs, rows = menu.beliefs, menu.rows
    tried, worthy = beliefs.tried[rows], _worth_trying(menu)
    taking_part = tried.any(axis=1) & ((tried & worthy).sum(axis=1) < MOST_POOLS) & ~beliefs.guessed[rows]
    untried = (worthy & ~tried & taking_part[:, None])[:, menu.pool]
    if menu.problem.spec.when_late == "Fail" or not untried.any():
        return menu

    known = menu.fastest
    slower = np.log((menu.mean + 1e-9) / (pick(menu.mean, known)[:, None] + 1e-9))
    doubt = np.sqrt(menu.own_doubt + menu.shared_doubt) * menu.expected_runtime / (menu.mean + 1e-9) + 1e-9
    promise = np.where(untried, PLAUSIBLE * doubt - slower, 0.0)
    moved = promise.max(axis=1) > 0
    if not moved.any():
        return menu
    trial = np.where(moved, promise.argmax(axis=1), known)

    durations = menu.durations(np.column_stack([known, trial]))
    saving = moved * _expected_saving(pick(slower, trial), pick(doubt, trial))
    afterwards = durations[:, :1] * np.exp(-saving)[:, None, None]
    makespans = menu.shape.makespan(np.hstack([durations, afterwards]), eager=menu.problem.eager)
    loss, trial_loss, later_loss = stakes.loss(makespans).mean(axis=1)
    dearer = (pick(menu.cost, trial) - menu.cost.min(axis=1))[moved].sum()
    if RUNS_AHEAD * (loss - later_loss) <= max(trial_loss - loss, 0) + dearer:
        return menu
    return menu.narrowed(~moved[:, None] | (menu.pool == menu.pool[trial, None]))


def _worth_trying(menu: Menu) -> Flags:
    """Task by pool. A preemptible pool with a steady twin that the task may use has nothing more to offer."""
    problem = menu.problem
    has_twin = problem.machine != np.arange(len(problem.pools))
    return np.asarray(~(has_twin & problem.eligible[menu.rows][:, problem.machine]))


def _expected_saving(slower: Floats, doubt: Floats) -> Floats:
    """Of keeping the quicker of two options, in logarithms, if their difference is normal."""
    score = slower / doubt
    return np.asarray(doubt * np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi) - slower * ndtr(-score))
