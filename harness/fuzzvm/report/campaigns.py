"""A campaign's findings as they come, and its totals."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fuzzvm.campaign import Plan, StoredFinding, Tally
from fuzzvm.deopts import is_deopt
from fuzzvm.report.sites import totals_text
from fuzzvm.report.text import excerpt, printable


def finding_text(finding: StoredFinding, reproducer: Path) -> str:
    return "\n".join(
        [
            f"{'known' if finding.known else 'new'}: {printable(finding.signature)}",
            f"  expected  {excerpt(finding.expected)}",
            f"  actual    {excerpt(finding.actual)}",
            f"  {printable(str(reproducer))}",
        ]
    )


def progress_text(tally: Tally) -> str:
    deopts = sum(map(is_deopt, tally.signatures))
    new = sum(not is_deopt(finding.signature) for finding in tally.new)
    text = f"{tally.programs:,} programs, {len(tally.signatures) - deopts} findings ({new} new)"
    return text + f", {deopts} of deopts ({len(tally.new) - new} new)" * bool(deopts)


def summary_text(tally: Tally) -> str:
    counts = ", ".join(f"{name} {count:,}" for name, count in tally.engines.items())
    lines = [
        f"{progress_text(tally)} in {tally.cpu_seconds:.0f} CPU-seconds"
        + ", interrupted" * tally.interrupted,
        f"  programs per engine: {counts}",
    ]
    if tally.deopts.sites:
        lines.append(f"  deopts: {totals_text(tally.deopts)}")
    if tally.unconfirmed:
        counts = ", ".join(f"{blame} {count}" for blame, count in tally.unconfirmed.items())
        lines.append(f"  differences that were not confirmed, and so not reported: {counts}")
    if tally.waiting:
        lines.append(f"  suspects still to be minimized: {tally.waiting}; run again to resume")
    return "\n".join(lines)


def summary_json(plan: Plan, tally: Tally, left_out: dict[str, str]) -> dict[str, Any]:
    return {
        "target": plan.abilities.target.release,
        "seed": plan.seed,
        "programs": tally.programs,
        "engines": dict(tally.engines),
        "left_out": left_out,
        "cpu_seconds": round(tally.cpu_seconds, 2),
        "confirming_cpu_seconds": round(tally.confirming_cpu_seconds, 2),
        "findings": len(tally.signatures),
        "new_findings": len(tally.new),
        "unconfirmed": dict(tally.unconfirmed),
        "waiting": tally.waiting,
        "interrupted": tally.interrupted,
        "deopts": asdict(tally.deopts),
    }
