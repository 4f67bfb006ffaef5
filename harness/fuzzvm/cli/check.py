"""`fuzzvm check`"""

from dataclasses import replace

import click

from fuzzvm.cli import common
from fuzzvm.cli.scripts import Invocation, ScriptCommand, takes_scripts
from fuzzvm.cli.suite import review_for
from fuzzvm.compare import Result, Verdict
from fuzzvm.compare.account import Account, Status, of_verdict, status_of, total
from fuzzvm.compare.checker import Checker
from fuzzvm.deopts import Report, after_check
from fuzzvm.errors import InputError
from fuzzvm.inputs.script import Input
from fuzzvm.report import suites, verdicts
from fuzzvm.report.text import printable
from fuzzvm.suite.project import prepare
from fuzzvm.targets import Target


@click.command(cls=ScriptCommand)
@takes_scripts
@common.baseline_option
@common.engines_option
@common.fail_on_option
@common.json_option
def check(invocation: Invocation, fail_on: str | None, as_json: bool) -> Status:
    """Run scripts on every engine and show the first difference, and any deopt mismatch.

    Takes several files. Each runs several times, with your rights and no sandbox.
    """
    accounts = []
    complaints: set[str] = set()
    with Checker(invocation.choices) as checker:
        for name in invocation.names:
            try:
                _require_script(name, invocation.names[0])
                given = invocation.read(name)
                used, result = checker.check(given)
                if result.has_idle_tests and not given.args:
                    accounts.append(_check_tests(given, invocation, used, as_json))
                    continue
            except InputError as error:
                if str(error) not in complaints:  # a bad target is every file's problem
                    common.complain(error)
                complaints.add(str(error))
                accounts.append(Account(meant=1, refusals=(str(error),)))
                continue
            deopts = after_check(checker, given, result)
            if as_json:
                common.emit(verdicts.as_json(name, used, result, deopts))
            else:
                click.echo(verdicts.as_text(name, used, result, deopts))
            has_baseline = invocation.choices.baseline is not None
            if fail_on and any(each.baseline or not has_baseline for each in deopts.all_signals):
                accounts.append(of_verdict(name, Verdict.DIVERGE))
            else:
                accounts.append(_account_of(name, result))
    return status_of(total(accounts))


def _account_of(name: str, result: Result) -> Account:
    """A divergence that the baseline has too was compared, and does not make the run red."""
    verdict = Verdict.AGREE if result.introduced is False else result.verdict
    return of_verdict(name, verdict, result.reason)


def _check_tests(given: Input, invocation: Invocation, target: Target, as_json: bool) -> Account:
    """As `fuzzvm suite --no-minimize` would."""
    choices = replace(invocation.choices, target=str(target.path), env=target.env, stress=True)
    review = review_for(choices, invocation.include)
    for each in prepare([str(given.path)], target, common.note):
        review.compare(each)
    tally = review.tally
    found = [each.divergence for each in tally.differing.values()]
    first = max(found, key=lambda each: each.introduced is not False, default=None)
    account, result = tally.account(), Result(Verdict.AGREE, {})
    if first:
        result = Result(Verdict.DIVERGE, {}, first.blame, introduced=first.introduced)
    elif account.gaps:
        result = Result(Verdict.INCONCLUSIVE, {}, reason="; ".join(account.gaps))
    if as_json:
        record = verdicts.as_json(
            given.name, target, result, Report(skipped="it is a file of tests")
        )
        own = {"kind": first and first.kind, "engines": [*tally.engines]}
        common.emit({**record, **suites.as_json(tally), **own})
    else:
        click.echo(printable(f"{given.name}: {result.verdict} on {target.release}, run as tests"))
        click.echo("\n".join(f"  {line}" for line in suites.as_lines(tally)))
    return account


def _require_script(name: str, first: str) -> None:
    """Much data compiles as Python, and would agree."""
    if name != first and not name.endswith((".py", ".pyw")):
        raise InputError(
            f"{name} is not a .py file: to pass it to {first}, write `{first} -- {name}`; "
            "if it is a script, check it on its own"
        )
