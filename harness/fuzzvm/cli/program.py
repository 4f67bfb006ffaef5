"""`fuzzvm program`"""

from pathlib import Path

import click

from fuzzvm.campaign import read_finding
from fuzzvm.campaign.programs import as_script
from fuzzvm.causes.stock_form import warmup_to_confirm
from fuzzvm.cli import common
from fuzzvm.errors import InputError
from fuzzvm.generate.client import source_of
from fuzzvm.inputs.choices import Choices
from fuzzvm.targets import Runner, prove
from fuzzvm.targets.engines import NATIVE
from fuzzvm.targets.proofs import STOCK_WARMUP


@click.command()
@click.argument("source", required=False, type=click.Path(path_type=Path))
@click.option("--seed", type=int, metavar="N", help="The seed of an unguided campaign.")
@click.option("--index", type=click.IntRange(0), metavar="N", help="The number of its program.")
@click.option(
    "--warmup",
    type=click.IntRange(0),
    metavar="N",
    help=f"The rounds of its loops.  [default: as a finding was confirmed, else {STOCK_WARMUP}]",
)
@common.target_option
def program(
    source: Path | None, seed: int | None, index: int | None, warmup: int | None, target: str | None
) -> None:
    """Print a campaign's program as a script that runs by itself.

    SOURCE is the folder of a finding, or a program that a campaign has stored. Without it, the
    program is made again from --seed and --index, as `fuzz --unguided --no-corpus` makes it.
    """
    rounds = STOCK_WARMUP
    if source is not None and seed is None and index is None:
        if source.is_dir():
            rounds = warmup_to_confirm(read_finding(source).blame)
            source /= "program.py"
        text = _stored(source)
    elif source is None and seed is not None and index is not None:
        with Runner(prove(Choices(target).target_for(), NATIVE)) as runner:
            text = source_of(runner, seed, index)
    else:
        raise click.UsageError("give either SOURCE, or both --seed and --index")
    click.echo(as_script(text, rounds if warmup is None else warmup).encode(), nl=False)


def _stored(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a program of a campaign: it is not UTF-8") from None
