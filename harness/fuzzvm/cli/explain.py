"""`fuzzvm explain`"""

from pathlib import Path

import click

from fuzzvm.causes.explanation import explain_divergence, glance
from fuzzvm.cli import common
from fuzzvm.cli.scripts import Invocation, ScriptCommand, takes_scripts
from fuzzvm.compare import Verdict
from fuzzvm.compare.account import Status, of_verdict, status_of
from fuzzvm.compare.checker import Checker
from fuzzvm.costs.details import details_of
from fuzzvm.costs.profile import profile
from fuzzvm.costs.ranking import costliest
from fuzzvm.costs.sources import Sources
from fuzzvm.costs.timing import Stopwatch
from fuzzvm.inputs.choices import dropped_env
from fuzzvm.report import cost_page, costs, explanation, listing, sites, verdicts
from fuzzvm.report.text import printable


@click.command(cls=ScriptCommand)
@takes_scripts
@click.option(
    "--all", "is_full", is_flag=True, help="Also list every site's history, and every executor."
)
@click.option(
    "--report",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a page with the source coloured by cost, in HTML.",
)
@click.option(
    "--time",
    "seconds",
    metavar="DURATION",
    default="5m",
    show_default=True,
    callback=common.parse_duration,
    help="Stop reducing a script that diverges after this long.",
)
@common.fail_on_option
@common.json_option
def explain(
    invocation: Invocation,
    is_full: bool,
    page: Path | None,
    seconds: float,
    fail_on: str | None,
    as_json: bool,
) -> Status:
    """Show a script's time on each tier, and the sites and loops that cost most, with the reasons.

    If it diverges, also reduce it and show what experiments say of the fault.

    The script runs several times, with your rights and no sandbox.
    """
    given, choices = invocation.read_one(), invocation.choices
    if page:
        common.require_writable(page, besides=given.path)
    with Checker(choices) as checker:
        runner, limits = checker.runner_for(given), choices.limits_for(given.header)
        for line in verdicts.dropped_lines(dropped_env(runner.target)):
            common.note(line)
        title, sources = f"{given.name} on {runner.target.release}", Sources(given)
        measured = profile(Stopwatch(runner, given.script, limits))
        entries = costs.entries(measured, costliest(measured), sources)
        if not as_json:
            click.echo("\n".join([printable(title), *costs.as_lines(measured, entries)]))
        if page:
            page.write_text(cost_page.as_html(title, measured, entries, sources), "utf-8")

        at_any_cost = is_full or bool(fail_on)
        details = details_of(measured, limits, at_any_cost=at_any_cost, lists=is_full or as_json)
        report = details.report
        if not as_json:
            full = listing.as_lines(measured, details, sources) if is_full else None
            if lines := [*(full or sites.signal_lines(report))]:
                click.echo("\n".join(["", *lines]))
        is_doubtful = measured.is_small or measured.stopwatch.may_diverge()
        divergence = glance(runner, given, limits, report) if is_doubtful else None

    found = None
    if divergence:
        common.note(f"Minimizing {given.name}, which diverges. Ctrl-C stops that.")
        found = explain_divergence(given, choices, divergence, seconds)
    if as_json:
        record = {"file": given.name, "target": runner.target.release}
        record |= costs.as_json(measured, entries, sources)
        common.emit(
            record | listing.as_json(measured, details, sources) | explanation.as_json(found)
        )
    elif found:
        click.echo("\n".join(explanation.as_lines(found)))

    verdict, reason = Verdict.AGREE, None
    if fail_on and report.all_signals:
        verdict = Verdict.DIVERGE
    elif isinstance(measured.samples, str) and not report.sites:
        verdict, reason = Verdict.INCONCLUSIVE, measured.samples
    return status_of(of_verdict(given.name, verdict, reason))
