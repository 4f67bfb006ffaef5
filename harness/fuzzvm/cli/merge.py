"""`fuzzvm merge`"""

from pathlib import Path

import click

from fuzzvm.campaign.merging import merge_campaigns
from fuzzvm.cli import common
from fuzzvm.report import campaigns


@click.command()
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Where the result goes. A campaign that is there already is added to.",
)
@common.json_option
def merge(folders: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Join campaign folders, such as those of shards. What they have in common counts once."""
    merged = merge_campaigns(folders, out, common.note)
    if as_json:
        common.emit(campaigns.folder_json(merged))
    else:
        click.echo(campaigns.folder_text(merged))
