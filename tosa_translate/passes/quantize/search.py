"""Finds the cheapest plan that is accurate enough. The ladder suggests, and measuring decides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...ir.dtypes import I16
from ...ir.graph import Operator
from .blame import Cause, find_losses
from .choice import Planner
from .cycles import Cycles
from .ladder import Ladder, Rung
from .measuring import Attempt, Bench, Score, decibels_of, share_of, worst

_GOOD_DB, _LEAST_GAIN_DB = 36.0, 2.5
"""Below the first, --quantize int8 widens what lies between the convolutions, for such a gain."""
_DECIBELS, _WORTH = (0, 30, 40), (0, 6.0, 6.5)
"""What accuracy is worth to it, in the logarithm of cycles: 20% for a dB up to 30, and then 5%."""

_MARGIN_DB, _HELD_OUT_MARGIN_DB = 2.0, 1.0
"""Other inputs come out lower than the samples."""
_USUAL_SPREAD_DB, _MOST_SPREAD_DB = 1.0, 6.0
"""Where the samples differ by more than the first, the margin grows."""
_TOUCHY_DB = 3.0  # more, for a model that plain int16 does not suffice for
_CLOSE_DB, _CLOSE_CYCLES = 0.7, 0.98
_MOST_TRIES, _MOST_REFINEMENTS = 4, 3
_HOPELESS = 8  # times the noise that is allowed
_WORTH_REFINING_DB = 1.0


def search_int8(planner: Planner, bench: Bench, least: float) -> Attempt:
    ladder = Ladder(planner, wide_operands=False)

    def value(rung: Rung) -> float:
        worth = float(np.interp(decibels_of(rung.noise), _DECIBELS, _WORTH))
        return worth - math.log(rung.cycles + 1)

    rung = ladder.bottom
    if decibels_of(rung.noise) < _GOOD_DB:
        most = rung.noise * share_of(_LEAST_GAIN_DB)
        rung = max([rung, *(each for each in ladder.rungs() if each.noise < most)], key=value)
    attempt = bench.attempt(ladder.plan(rung))
    if attempt.decibels < least and rung != ladder.top:
        widest = bench.attempt(ladder.plan(ladder.top))
        return widest if widest.decibels >= least else attempt
    return attempt


def search_auto(planner: Planner, bench: Bench, goal: float) -> Attempt:
    """If plain int16 needs second parts to reach the goal, the rest may be narrow after all."""
    if mixed := _search_mixed(Ladder(planner, wide_operands=True), bench, goal):
        return mixed
    widest = refine(planner, bench, goal)
    if (refined := widest.plan.widths.refined) and widest.decibels > goal + _MARGIN_DB:
        ladder = Ladder(planner, refined, wide_operands=True)
        return _search_mixed(ladder, bench, goal + _TOUCHY_DB) or widest
    return widest


def _search_mixed(ladder: Ladder, bench: Bench, goal: float) -> Attempt | None:
    """None if nothing that is faster than int16 reaches the goal.

    It aims higher a second time, if the samples that were held out call for that.
    """
    climb, aim = _Climb(ladder, bench), goal + _MARGIN_DB
    for tries in _MOST_TRIES, _MOST_TRIES // 2:
        if not (attempt := climb.cheapest(aim, tries)):
            break
        lack = goal + _HELD_OUT_MARGIN_DB - _cautious(bench.reported(attempt))
        if lack <= 0:
            return attempt
        aim = _cautious(attempt.scores) + lack + _CLOSE_DB
    return None


def _cautious(scores: Sequence[Score]) -> float:
    """The worst, less what its spread calls for."""
    margins = np.clip([score.spread - _USUAL_SPREAD_DB for score in scores], 0, _MOST_SPREAD_DB)
    return float(np.min([score.decibels for score in scores] - margins, initial=math.inf))


class _Point(NamedTuple):
    rung: Rung
    noise: float  # as measured


class _Climb:
    def __init__(self, ladder: Ladder, bench: Bench) -> None:
        self.ladder, self.bench = ladder, bench
        self.points: list[_Point] = []

    def cheapest(self, aim: float, tries: int) -> Attempt | None:
        """That reaches `aim`. None if it finds none that is faster than plain int16."""
        allowed, best = share_of(aim), None
        for _ in range(tries):
            rung = self._next(allowed)
            if not rung or any(point.rung == rung for point in self.points):
                break
            attempt = self.bench.attempt(self.ladder.plan(rung))
            noise = share_of(_cautious(attempt.scores))
            if any(score.equal is not None for score in attempt.scores):
                noise = max(noise, rung.noise)  # a few integers may all be right by luck
            self.points.append(_Point(rung, noise))
            if noise <= allowed:
                best = attempt
                if noise > share_of(aim + _CLOSE_DB):
                    break
        if not best and (earlier := self._passed(allowed)):
            return self.bench.attempt(self.ladder.plan(earlier))
        return best

    def _passed(self, allowed: float) -> Rung | None:
        """The cheapest so far."""
        rungs = (point.rung for point in self.points if point.noise <= allowed)
        return min(rungs, key=lambda rung: rung.cycles, default=None)

    def _next(self, allowed: float) -> Rung | None:
        ladder = self.ladder
        if not self.points and ladder.bottom.noise < _HOPELESS * allowed:
            return ladder.bottom if ladder.beats_int16(ladder.bottom) else None
        rung = ladder.within(self._expected_for(allowed * share_of(_CLOSE_DB / 2), allowed))
        if passed := self._passed(allowed):
            return rung if rung.cycles <= _CLOSE_CYCLES * passed.cycles else None
        if ladder.beats_int16(rung):
            return rung
        affordable = list(filter(ladder.beats_int16, ladder.rungs()))
        return affordable[-1] if affordable and affordable[-1].noise < 2 * rung.noise else None

    def _expected_for(self, wanted: float, allowed: float) -> float:
        """The noise that the ladder expects where `wanted` would be measured."""
        points = sorted(self.points, key=lambda point: point.rung.noise)
        failed = [point for point in points if point.noise > allowed]
        passed = [point for point in reversed(points) if point.noise <= allowed]
        near = [failed[0], passed[0]] if failed and passed else (failed or passed)[:2]
        if len(near) == 2:
            rise, run = near[0].noise - near[1].noise, near[0].rung.noise - near[1].rung.noise
            expected = near[0].rung.noise + (wanted - near[0].noise) * run / (rise or math.inf)
            if rise * run > 0 and expected > 0:
                return expected
        return wanted * near[0].rung.noise / max(near[0].noise, wanted / 100) if near else wanted


def refine(planner: Planner, bench: Bench, goal: float) -> Attempt:
    """Plain int16; if that falls short, with a second part for the layers that lose most."""
    widths = planner.usual_widths(I16)
    best = bench.attempt(planner.plan(widths))
    held_out = bench.reported(best)
    for _ in range(_MOST_REFINEMENTS):
        reached = min(
            _cautious(best.scores) - _MARGIN_DB, _cautious(held_out) - _HELD_OUT_MARGIN_DB
        )
        lack = goal + _TOUCHY_DB * bool(widths.refined) - reached
        if lack <= 0 or not (more := _worth_refining(bench, best, lack)):
            break
        widths = widths._replace(refined=widths.refined | more)
        attempt = bench.attempt(planner.plan(widths))
        scores = bench.reported(attempt)
        if attempt.decibels < best.decibels + _WORTH_REFINING_DB or worst(scores) < worst(held_out):
            break
        best, held_out = attempt, scores
    return best


def _worth_refining(bench: Bench, attempt: Attempt, lack: float) -> set[Operator]:
    """The layers that gain most for their cycles, until they make up for so many dB."""
    network, plan, left = bench.network, attempt.plan, share_of(lack + _CLOSE_DB)
    poor = [score.part for score in attempt.scores if score.decibels <= attempt.decibels + lack]
    cycles, candidates = Cycles(bench.preferences.speeds), []
    for tensor, cause, share in find_losses(bench, plan, poor, held_out=False):
        layer = network.producers.get(tensor)
        is_due = layer and cause is Cause.INSIDE and layer.op not in plan.widths.refined
        if layer and is_due and layer.can_be_refined(plan.encodings, network.steps):
            time = cycles.computing(layer, I16) + 2 * cycles.copying(tensor)
            candidates += [(share / time, share, layer.op)] * (share > left / 50)
    chosen, rest = set(), 1.0
    for _, share, op in sorted(candidates, key=lambda each: -each[0]):
        if rest > min(left, 1 / 2):
            chosen.add(op)
            rest -= share
    return chosen if rest < share_of(_WORTH_REFINING_DB) else set()
