"""`fuzzvm targets`"""

import click

from fuzzvm.cli import common
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import Target, cache, prove, resolve
from fuzzvm.targets.interpreter import identify, locate


@click.group(invoke_without_command=True)
@common.json_option
@click.pass_context
def targets(context: click.Context, as_json: bool) -> None:
    """List, add and remove interpreters. Alone, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_, specs=(), as_json=as_json)


@targets.command("list")
@click.argument("specs", metavar="[PYTHON]...", nargs=-1)
@common.json_option
def list_(specs: tuple[str, ...], as_json: bool) -> None:
    """Show the engines that the known interpreters, or the given ones, can run."""
    for spec in specs:
        _show(resolve(spec), as_json)
    if specs:
        return
    paths = [*map(cache.executable, cache.releases()), *cache.linked()]
    if not paths:
        click.echo("No targets yet. Add one with `fuzzvm targets add 3.15`.", err=True)
    for path in paths:
        try:
            _show(identify(path), as_json)
        except (InputError, HarnessError) as error:  # one broken build must not hide the rest
            common.complain(error)


@targets.command()
@click.argument("specs", metavar="PYTHON...", nargs=-1, required=True)
@common.json_option
def add(specs: tuple[str, ...], as_json: bool) -> None:
    """Fetch the newest release that matches a version, or remember an interpreter's path."""
    for spec in specs:
        if cache.is_version(spec):
            target = identify(cache.fetch(spec))
        else:
            target = resolve(spec)
            cache.link(target.path)
        _show(target, as_json)


@targets.command()
@click.argument("specs", metavar="PYTHON...", nargs=-1, required=True)
def remove(specs: tuple[str, ...]) -> None:
    """Delete a fetched release, or forget a path. Your own interpreters are never deleted."""
    for spec in specs:
        if cache.is_version(spec):
            click.echo(f"Removed {cache.remove(spec)}")
        else:
            path = locate(spec)
            cache.unlink(path if path in cache.linked() else identify(path).path)
            click.echo(f"Forgot {spec}")


def _show(target: Target, as_json: bool) -> None:
    abilities = prove(target)
    left_out = abilities.left_out(None) | abilities.missing_variants(abilities.names)
    if as_json:
        common.emit(
            {
                "target": target.release,
                "path": str(target.path),
                "debug": target.debug,
                "engines": list(abilities.names),
                "left_out": left_out,
            }
        )
        return
    click.echo(f"{target.release}{' (debug)' * target.debug}  {target.path}")
    click.echo(f"  engines: {', '.join(abilities.names)}")
    for name, reason in left_out.items():
        click.echo(f"  {name} left out: {reason}")
