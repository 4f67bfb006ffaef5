"""The list of subcommands, and the exit status for each way in which one can fail."""

import os
import signal
import traceback

import click

from fuzzvm.cli import (
    bisect,
    check,
    ci,
    compare,
    corpus,
    explain,
    fuzz,
    merge,
    minimize,
    program,
    report,
    review,
    run,
    suite,
    targets,
)
from fuzzvm.cli.broken_builds import reporting_broken_builds
from fuzzvm.cli.common import complain, conclude
from fuzzvm.compare.account import Account, Omission, Status
from fuzzvm.errors import BuildChanged, HarnessError, InputError


@click.group(
    commands=[
        fuzz.fuzz,
        review.review,
        check.check,
        minimize.minimize,
        suite.suite,
        bisect.bisect,
        explain.explain,
        compare.compare,
        run.run,
        report.report,
        merge.merge,
        program.program,
        corpus.corpus,
        ci.ci,
        targets.targets,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="fuzzvm")
def fuzzvm() -> None:
    """Find programs that CPython runs differently once it has specialized or JIT-compiled them.

    Exit status: 0 no divergence, 1 divergence, 2 bad usage or input, 3 inconclusive, 4 fuzzvm
    itself failed.
    """


for _command in fuzzvm.commands.values():
    if _command.callback and any(each.name == "baseline" for each in _command.params):
        _command.callback = reporting_broken_builds(_command.callback)


def dispatch() -> int:
    """Run the command. Whatever goes wrong, status 1 is kept for a divergence."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # unwind, so that targets are ended too
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        return fuzzvm.main(prog_name="fuzzvm", standalone_mode=False) or Status.OK
    except click.ClickException as error:
        error.show()
        return Status.BAD_INPUT
    except click.Abort:
        return Status.INTERRUPTED
    except InputError as error:
        complain(error)
        return Status.BAD_INPUT
    except BuildChanged as change:
        return conclude(Account(omissions=(Omission(str(change), count=0),)))
    except SystemExit:  # click's answer to a closed pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return Status.FAILED
    except (HarnessError, OSError) as error:
        complain(error)
        return Status.FAILED
    except Exception:
        traceback.print_exc()
        return Status.FAILED
