"""What `fuzz` and `merge` print: findings as they come, and totals."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fuzzvm.campaign import Plan, Shard, Snapshot, StoredFinding
from fuzzvm.campaign.coverage import Coverage
from fuzzvm.campaign.recorder import Recorder
from fuzzvm.campaign.records import followers
from fuzzvm.deopts import is_deopt
from fuzzvm.report import changed_lines, findings, needs
from fuzzvm.report.coverage import reach_of
from fuzzvm.report.sites import totals_text
from fuzzvm.report.sweep import Progress, progress_of
from fuzzvm.report.text import excerpt, label_of, printable, resemblance

_NAMES_SHOWN = 20
_OTHERS_SHOWN = 3
_WIDTH = 100


def opening_lines(plan: Plan, shard: Shard) -> Iterator[str]:
    abilities, names = plan.abilities, [*plan.focus.features]
    part = f", shard {shard}" * (shard.count > 1)
    engines = ", ".join(plan.engines)
    yield f"Fuzzing {abilities.target.release} on {engines} with seed {plan.seed}{part}"
    if baseline := abilities.baseline:
        yield f"Baseline: {baseline.release} at {baseline.path}"
        if not abilities.compares_builds:
            yield "It is of another series, so it only tells old bugs from new ones"
    for each in abilities.vm_differences:
        yield f"The VM's proofs differ from the baseline's: {each}"
    if plan.patch.why_unknown:
        yield f"It cannot be known which changed lines run: {plan.patch.why_unknown}"
    usages, values, tests = plan.aim
    counts = {"operations": len(usages), "other values": len(values)}
    counts["tests of the patch"] = len({each.seed.name for each in tests})
    if aimed := [f"{kind}: {count:,}" for kind, count in counts.items() if count]:
        yield f"Starting with what is in focus or reaches the patch ({', '.join(aimed)})"
    if names:
        more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
        yield f"Focus: {', '.join(names[:_NAMES_SHOWN])}{more}"


def finding_text(finding: StoredFinding, release: str, reproducer: Path) -> str:
    here = finding.sighting_on(release) or finding.found
    entry = f"  [{', '.join(filter(None, (here.entry, here.upstream)))}]" * bool(here.entry)
    label = label_of(finding.known, finding.introduced)
    lines = [
        f"{label}: {printable(findings.title(finding) + entry)}",
        f"  signature {printable(finding.signature)}",
        f"  expected  {excerpt(finding.expected)}",
        f"  actual    {excerpt(finding.actual)}",
    ]
    for need in finding.regions[0].needs if finding.regions else ():
        if others := needs.other_values(need, _OTHERS_SHOWN):
            lines.append(f"  also with {excerpt('; '.join(others))}")
    if finding.changed_lines:
        lines.append(f"  runs      {excerpt(changed_lines.listed(finding.changed_lines))}")
    if finding.resembles:
        lines.append(f"  {resemblance(finding.resembles, finding.differs)}")
    return "\n".join([*lines, f"  {printable(str(reproducer))}"])


def progress_text(recorder: Recorder) -> str:
    if recorder.run.baseline:
        introduced = recorder.introduced()
        deopts = sum(not finding.is_bug for finding in introduced)
        text = f"{recorder.run.programs:,} programs, {len(introduced) - deopts} introduced"
        return text + f", and {deopts} of deopts" * bool(deopts)
    deopts = sum(map(is_deopt, recorder.signatures))
    new = sum(not is_deopt(finding.signature) for finding in recorder.new)
    found = len(recorder.signatures) - deopts
    text = f"{recorder.run.programs:,} programs, {found} findings ({new} new)"
    return text + f", {deopts} of deopts ({len(recorder.new) - new} new)" * bool(deopts)


def summary_text(recorder: Recorder, interrupted: bool) -> str:
    run, coverage = recorder.run, Coverage(recorder.run.coverage)
    counts = ", ".join(f"{name} {count:,}" for name, count in run.engines.items())
    lines = [
        f"{progress_text(recorder)} in {run.cpu_seconds:.0f} CPU-seconds"
        + ", interrupted" * interrupted,
        f"  {run.cases:,} cases; {_progress(recorder)}",
        f"  programs per engine: {counts}",
    ]
    lines[1:1] = map(printable, _deopt_lines(recorder))
    if run.baseline:
        lines[1:1] = map(printable, _review_lines(recorder))
    if recorder.waiting:
        lines.insert(1, f"  suspects that are not settled: {recorder.waiting}; run again to resume")
    if run.entries_met:
        lines.append(
            printable(f"  further known bugs that cases met: {', '.join(run.entries_met)}")
        )
    if run.unplayed:
        lines.append(
            f"  cases that tried nothing, as their setup or change failed: {run.unplayed:,}"
        )
    if run.seeds:
        reached = {name for each in run.seeds.values() for name in each}
        lines.append(
            f"  seeds: {len(run.seeds):,} used, which reach {len(reached)} specializations "
            "(see --json)"
        )
    if coverage.without_vm:
        lines.append(f"  programs that no VM engine ran: {coverage.without_vm:,}")
    if abstentions := coverage.abstentions:
        share = f"{sum(abstentions.values()):,} of its {coverage.for_the_vm:,} programs"
        commonest = excerpt(next(iter(abstentions)))
        lines.append(f"  the VM abstained in {share}, most often because {commonest}")
    if coverage.cached:
        lines.append(f"  programs for which vm-jit's cache had a trace: {coverage.cached:,}")
    if coverage.unfollowed:
        lines.append(f"  programs whose executors could not be followed: {coverage.unfollowed:,}")
    if run.deopts.sites:
        lines.append(f"  deopts: {totals_text(run.deopts)}")
    lines += _coverage_lines(
        coverage, ["focus"] if run.baseline else ["focus", "hit", "miss", "uop"]
    )
    if run.unconfirmed:
        counts = ", ".join(f"{blame} {count}" for blame, count in run.unconfirmed.items())
        lines.append(
            f"  differences that were not confirmed, and so not reported: {counts} (see rejected/)"
        )
    return "\n".join(lines)


def _progress(recorder: Recorder) -> Progress:
    """Count what the folder's earlier runs have done of the sweep too."""
    return progress_of(recorder.run.sweep, [*recorder.store.runs.values(), recorder.run])


def _deopt_lines(recorder: Recorder) -> Iterator[str]:
    """Yield one line for each kind of deopt finding, with the folder of the most urgent."""
    store, news = recorder.store, {each.id for each in recorder.news()}
    kinds = defaultdict[str, list[StoredFinding]](list)
    folded = followers(recorder.confirmed())
    for each in (each for each in store.findings.values() if each.id not in folded):
        if not each.is_bug and (each.id in news or each.signature in recorder.signatures):
            kinds[findings.signal_of(each) or each.signature].append(each)
    word = "introduced" if recorder.run.baseline else "new"
    for signal, found in kinds.items():
        places = dict.fromkeys(name for each in found for name in findings.signal_places(each))
        new = [each for each in found if each.id in news]
        yield (
            f"  deopt: {signal}{', at ' * bool(places)}{', '.join(places)} "
            f"({len(found)} found, {len(new)} {word})  {store.before.folder_of((new or found)[0])}"
        )


def _review_lines(recorder: Recorder) -> Iterator[str]:
    run = recorder.run
    for finding in recorder.introduced():
        if finding.is_bug:
            folder = recorder.store.before.folder_of(finding)
            yield f"  introduced: {findings.title(finding)}  {folder}"
    if folded := followers(recorder.confirmed()):
        yield f"  deopt findings that only follow from those: {len(folded)}"
    if run.changed_lines:
        yield from changed_lines.console_lines(run.changed_lines)
    if run.brought_back:
        yield f"  corpus entries that are back: {', '.join(run.brought_back)}"
    if run.fixed:
        yield f"  corpus entries that are fixed: {', '.join(run.fixed)}"
    yield f"  cases that the baseline gets wrong in the same way: {run.old:,}"


def summary_json(recorder: Recorder, interrupted: bool) -> dict[str, Any]:
    run, coverage = recorder.run, Coverage(recorder.run.coverage)
    return {
        "target": run.target,
        "seed": run.seed,
        "shard": str(run.shard),
        "guided": run.guided,
        "programs": run.programs,
        "cases": run.cases,
        "unplayed": run.unplayed,
        "sweep": {
            "done": _progress(recorder).done,
            "total": run.sweep.total,
            "singles": run.sweep.singles,
            "pairs": run.sweep.pairs,
        },
        "seeds": run.seeds,
        "entries_met": run.entries_met,
        "engines": run.engines,
        "scouts": coverage.without_vm,
        "vm_programs": coverage.for_the_vm,
        "abstentions": coverage.abstentions,
        "vm_differences": run.vm_differences,
        "vm_cache_hits": coverage.cached,
        "unfollowed": coverage.unfollowed,
        "left_out": run.left_out,
        "cpu_seconds": round(run.cpu_seconds, 2),
        "confirming_cpu_seconds": round(run.confirming_cpu_seconds, 2),
        "findings": len(recorder.signatures),
        "new_findings": len(recorder.new),
        "baseline": run.baseline,
        "introduced": [finding.id for finding in recorder.introduced()],
        "changed_lines": changed_lines.as_json(run.changed_lines),
        "old_suspects": run.old,
        "fixed": run.fixed,
        "brought_back": run.brought_back,
        "focus": [*recorder.plan.focus.features],
        "unconfirmed": run.unconfirmed,
        "waiting": recorder.waiting,
        "interrupted": interrupted,
        "failures": list(dict.fromkeys(recorder.failures)),
        "deopts": asdict(run.deopts),
        "coverage": {
            kind: {"reached": each.reached, "total": each.total, "never_reached": each.never}
            for kind, each in reach_of(coverage).items()
        },
    }


def folder_text(folder: Snapshot) -> str:
    new = sum(not finding.known for finding in folder.findings)
    return printable(
        f"{folder.folder}: {folder.programs:,} programs in {len(folder.runs)} runs, "
        f"{len(folder.findings)} findings ({new} not known to the corpus)"
        + f", on {', '.join(folder.targets)}"
        * bool(folder.targets)
    )


def folder_json(folder: Snapshot) -> dict[str, Any]:
    return {
        "out": str(folder.folder),
        "targets": folder.targets,
        "runs": len(folder.runs),
        "programs": folder.programs,
        "cpu_seconds": round(folder.cpu_seconds, 2),
        "findings": len(folder.findings),
        "known_findings": sum(finding.known for finding in folder.findings),
        "waiting": len(folder.waiting),
    }


def _coverage_lines(coverage: Coverage, named: Collection[str]) -> list[str]:
    """What was never reached is listed for the `named` kinds. --json and the page have the rest."""
    lines = []
    for kind, each in reach_of(coverage).items():
        text = f"{each.title}: {each.reached}/{each.total}"
        if never := each.never * (kind in named):
            text += f"; never reached: {', '.join(never[:_NAMES_SHOWN])}"
        if len(never) > _NAMES_SHOWN:
            text += f" and {len(never) - _NAMES_SHOWN} more (see --json)"
        lines += textwrap.wrap(
            printable(text),
            _WIDTH,
            initial_indent="  ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    return lines
