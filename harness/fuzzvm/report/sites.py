"""Adaptive sites: their totals, their signals and their histories."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from fuzzvm.deopts import Report, Signal, SignalKind, Site, SiteOnEngine, Totals, by_cause
from fuzzvm.deopts.jit_signals import JitSignal
from fuzzvm.report.text import printable
from fuzzvm.worker.protocol.profiles import Event

_SHOWN_EVENTS = 14
_UNSEEN = ("hit", "unsound")  # CPython's counters do not move


def as_json(report: Report, *, histories: bool = False) -> dict[str, Any]:
    return {
        "deopts": {
            **asdict(report.totals),
            "skipped": report.skipped,
            "jit_failed": report.jit_failed,
        },
        "signals_left_out": dict(report.left_out),
        "sites": [site_json(site, histories) for site in report.sites],
        "signals": [*map(_signal_json, report.signals), *map(_jit_signal_json, report.jit_signals)],
    }


def site_json(site: Site, histories: bool = False) -> dict[str, Any]:
    vm = site.vm
    return {
        "module": site.place.module or None,
        "line": site.place.line,
        "function": site.place.function,
        "instruction": site.place.instruction,
        "agreed": site.agreed,
        "cpython": side_json(site.cpython, histories),
        "vm": {
            **side_json(vm, histories),
            "hits": vm and vm.ledger.hits,
            "guard": vm and vm.ledger.last_guard,
        },
    }


def side_json(side: SiteOnEngine | None, history: bool = False) -> dict[str, Any]:
    record: dict[str, Any] = {
        "specialized": side and side.specialized,
        "misses": side and side.misses,
        "counter": side and side.final.value,
    }
    if history:
        record["history"] = side and [asdict(event) for event in side.history]
    return record


def _signal_json(signal: Signal) -> dict[str, Any]:
    return {
        **site_json(signal.site),
        "kind": "deopt",
        "signal": signal.kind,
        "blame": signal.blame,
        "specialization": signal.instruction,
        "guard": signal.guard,
        "signature": signal.signature,
        "baseline": signal.baseline and side_json(signal.baseline),
    }


def _jit_signal_json(signal: JitSignal) -> dict[str, Any]:
    return {
        "module": None,
        "line": signal.line or None,
        "function": signal.function or None,
        "instruction": signal.spot and signal.spot.instruction,
        "kind": "deopt",
        "signal": signal.kind,
        "blame": signal.blame,
        "guard": signal.guard or None,
        "signature": signal.signature,
        "count": signal.count,
    }


def totals_text(totals: Totals) -> str:
    return (
        f"{totals.agreed:,} of {totals.sites:,} sites as predicted, "
        f"{totals.missed_agreed:,} of the {totals.missed:,} that missed"
    )


def summary_lines(report: Report) -> Iterator[str]:
    if report.skipped and not any(signal.baseline for signal in report.signals):
        yield f"deopts not compared: {printable(report.skipped)}"
    elif report.totals.sites:
        yield f"deopts: {totals_text(report.totals)}"
        predicted = sum(signal.kind is SignalKind.MISPREDICTED for signal in report.signals)
        if unstable := report.totals.sites - report.totals.agreed - predicted:
            yield f"  the counters of {unstable} vary from run to run"
    if report.jit_failed:
        yield f"the JIT's loops not followed: {printable(report.jit_failed)}"
    yield from signal_lines(report)


def signal_lines(report: Report) -> Iterator[str]:
    for signal, *alike in by_cause(report.all_signals):
        yield f"deopt ({signal.kind}, blame: {signal.blame}): {signal}"
        yield f"  {signal.evidence}" + f"; more sites of this cause: {len(alike)}" * bool(alike)


def left_out_lines(left_out: Mapping[SignalKind, str]) -> Iterator[str]:
    for reason in dict.fromkeys(left_out.values()):
        names = ", ".join(kind for kind, each in left_out.items() if each == reason)
        yield f"signals left out ({names}): {printable(reason)}"


def history_lines(site: Site) -> list[str]:
    """What happened at the site, in the VM and beside that in CPython."""
    if site.vm is None:
        rows = [(_event_text(event), "") for event in site.cpython.history]
        heading, unrecorded = ("CPython", ""), site.cpython.ledger.unrecorded
    else:
        rows = list(_side_by_side(site.vm.history, site.cpython.history))
        heading, unrecorded = ("VM", "CPython"), site.vm.ledger.unrecorded
    more = max(len(rows) - _SHOWN_EVENTS, 0) + unrecorded
    rows = [heading, *rows[:_SHOWN_EVENTS]]
    if more:
        rows.append((f"... and {more:,} more", ""))
    if site.vm is not None:
        rows.append((_ending(site.vm), _ending(site.cpython)))
    width = max(len(left) for left, _ in rows) + 4
    return [f"{left:<{width}}{right}".rstrip() for left, right in rows]


def _ending(side: SiteOnEngine) -> str:
    return f"= {side.final}, {'?' if side.misses is None else format(side.misses, ',')} misses"


def _side_by_side(ours: list[Event], theirs: list[Event]) -> Iterator[tuple[str, str]]:
    """CPython's runs of misses span the VM's hits and guards, so they are cut to fit."""
    pending = theirs[::-1]
    for event in ours:
        if event.kind in _UNSEEN or not pending:
            yield _event_text(event), ""
            continue
        other = pending.pop()
        if (event.kind, event.instruction, other.kind) == ("stay", other.instruction, "specialize"):
            other = replace(other, kind="stay")  # The two leave the same trace.
        if other.kind == event.kind and other.count > event.count:
            pending.append(replace(other, count=other.count - event.count))
            other = replace(other, count=event.count)
        yield _event_text(event), _event_text(other)
    yield from (("", _event_text(event)) for event in reversed(pending))


def _event_text(event: Event) -> str:
    if event.kind == "specialize":
        return f"specialize to {event.instruction}"
    if event.kind in ("stay", "back off"):
        return event.kind
    guard = f" ({event.guard})" if event.guard else ""
    return f"{'unsound hit' if event.kind == 'unsound' else event.kind} x{event.count:,}{guard}"
