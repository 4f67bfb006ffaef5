"""`fuzzvm explain`"""

from dataclasses import asdict, replace

import click

from fuzzvm.causes.explanation import explain_divergence, glance
from fuzzvm.cli import common
from fuzzvm.cli.scripts import Invocation, ScriptCommand, takes_scripts
from fuzzvm.compare import Verdict
from fuzzvm.compare.account import Status, of_verdict, status_of
from fuzzvm.compare.checker import Checker
from fuzzvm.deopts import examine, with_jit_signals
from fuzzvm.deopts.executors import executors_of, traces_of
from fuzzvm.deopts.left_out import signals_left_out
from fuzzvm.inputs.choices import dropped_env
from fuzzvm.report import executors, explanation, sites, verdicts
from fuzzvm.report.text import printable


@click.command(cls=ScriptCommand)
@takes_scripts
@click.option("--all", "every_site", is_flag=True, help="Also show quiet sites, and micro-ops.")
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
    invocation: Invocation, every_site: bool, seconds: float, fail_on: str | None, as_json: bool
) -> Status:
    """Show a script's source with each site's history, in the VM and in CPython, and its executors.

    If it diverges, also reduce it and show what experiments say of the fault.

    The script runs several times, with your rights and no sandbox.
    """
    given, choices = invocation.read_one(), invocation.choices
    with Checker(choices) as checker:
        runner = checker.runner_for(given)
        limits = choices.limits_for(given.header)
        report = examine(runner, given.script, limits)
        report = with_jit_signals(report, runner, given.script, limits)
        report = replace(report, left_out=signals_left_out(runner, runner.abilities.engines))
        followed = executors_of(runner, given.script, limits)
        traces = traces_of(runner, given.script, limits)
        divergence = glance(runner, given, limits, report)

    for line in verdicts.dropped_lines(dropped_env(runner.target)):
        common.note(line)
    release = runner.target.release
    compiled, unfollowed = ((), followed) if isinstance(followed, str) else (followed, None)
    if not as_json:
        click.echo(f"{printable(given.name)} on {release}")
        if report.sites or compiled:
            remarks = executors.by_line(compiled, traces, whole=every_site)
            lines = sites.annotated(given.text, report, remarks, every_site=every_site)
            click.echo("\n".join([*lines, *executors.of_packages(compiled, whole=every_site)]))
        if unfollowed:
            click.echo(f"executors not followed: {unfollowed}")
        click.echo("\n".join(sites.summary_lines(report)) or "no adaptive site ran")
        for line in sites.left_out_lines(report.left_out):
            click.echo(line)
    found = None
    if divergence:
        common.note(f"Minimizing {given.name}, which diverges. Ctrl-C stops that.")
        found = explain_divergence(given, choices, divergence, seconds)
    if as_json:
        record = {"file": given.name, "target": release, **sites.as_json(report, histories=True)}
        record |= {"executors": [*map(asdict, compiled)], "executors_skipped": unfollowed}
        record["vm_traces"] = [*map(asdict, traces)]
        common.emit(record | explanation.as_json(found))
    elif found:
        click.echo("\n".join(explanation.as_lines(found)))
    verdict = Verdict.INCONCLUSIVE if report.skipped and not report.sites else Verdict.AGREE
    if fail_on and report.all_signals:
        verdict = Verdict.DIVERGE
    return status_of(of_verdict(given.name, verdict, report.skipped))
