"""Prints a failing case so that it also fails at a stock build's thresholds.

A search lowers the JIT's thresholds. Most cases fail just the same with a longer warm-up, but some
need an event to come in the very round in which a trace is recorded, and that round moves.
"""

from dataclasses import replace

from fuzzvm.compare import Blame
from fuzzvm.compare.cases import Mismatch, Player, Standing
from fuzzvm.generate import printing
from fuzzvm.generate.case import Case, Timing
from fuzzvm.targets.proofs import SEARCH_WARMUP, STOCK_WARMUP

_FEW_RESULTS = 6
_LIKELIEST = 2
_OFFSETS = 0, 1, -1, 2, -2, 3, -3
_INNER_ROUNDS = 1, 2, 3
"""A loop inside the round, or a function that it calls often, gets hot so many times sooner."""


def warmup_to_confirm(blame: str) -> int:
    """Only the JIT's thresholds were lowered for the search, so only it needs longer loops."""
    return STOCK_WARMUP if blame == Blame.JIT else SEARCH_WARMUP


def stock_form(player: Player, stock: Timing, case: Case, mismatch: Mismatch) -> str:
    """Return the case as a program. It uses `WARMUP` unless it needs exact rounds."""
    usual = stock if mismatch.blame is Blame.JIT else player.timing
    stock_player = replace(player, variants={}, warmup=warmup_to_confirm(mismatch.blame))
    # The fewer results are observed, the less there is for a reproducer to spell out.
    plain = [
        case._replace(timing=usual, results_observed=_FEW_RESULTS),
        case._replace(timing=usual),
    ]
    exact = [case._replace(timing=each) for each in _exact_timings(player, stock, mismatch)]
    plain += [_prolonged(plain[0])] * (mismatch.blame is Blame.JIT)
    # The many unlikely ones get little time, since a case that is slow is slow in each of them.
    tries = (plain[:1], 32), (plain[1:], 32), (exact[:_LIKELIEST], 16), (exact[_LIKELIEST:], 1)
    for forms, patience in tries:
        patient = replace(stock_player, seconds=patience * player.seconds)
        for form, standing in zip(forms, patient.standings(forms, mismatch), strict=True):
            if standing is not Standing.AGREES:
                return printing.program(form, usual)
    return printing.program(case, usual)


def _prolonged(case: Case) -> Case:
    """Return the case with enough rounds after its change or its probes to be traced again."""
    moment = case.moment._replace(rounds_after=STOCK_WARMUP)
    repeats = STOCK_WARMUP // (len(case.probes.expressions) or 1)
    if case.change:
        return case._replace(moment=moment)
    return case._replace(probes=case.probes._replace(repeats=repeats))


def _exact_timings(player: Player, stock: Timing, mismatch: Mismatch) -> list[Timing]:
    """Return timings that keep the distance between each event and a threshold, or nearly."""
    lowered = player.timing
    shifts = [0]
    if mismatch.blame is Blame.JIT:
        gaps = dict.fromkeys([stock.loop - lowered.loop, stock.entry - lowered.entry])
        shifts = [
            gap // rounds + offset
            for offset in _OFFSETS
            for rounds in _INNER_ROUNDS
            for gap in gaps
        ]
    return [
        Timing(lowered.loop + shift, lowered.entry + shift, str(player.warmup + shift))
        for shift in dict.fromkeys(shifts)
        if shift >= 0
    ]
