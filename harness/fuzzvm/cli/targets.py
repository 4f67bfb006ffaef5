"""`fuzzvm targets`"""

from collections.abc import Iterator

import click

from fuzzvm.cli import common
from fuzzvm.errors import HarnessError, InputError
from fuzzvm.targets import Target, cache, prove, resolve
from fuzzvm.targets.engines import is_virtual
from fuzzvm.targets.interpreter import identify, locate
from fuzzvm.targets.vm import VmProof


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
    vm = abilities.vm if any(map(is_virtual, abilities.names)) else None
    if as_json:
        common.emit(
            {
                "target": target.release,
                "path": str(target.path),
                "debug": target.debug,
                "engines": list(abilities.names),
                "left_out": left_out,
                "vm": vm and _vm_json(vm),
            }
        )
        return
    click.echo(f"{target.release}{' (debug)' * target.debug}  {target.path}")
    click.echo(f"  engines: {', '.join(abilities.names)}")
    for name, reason in left_out.items():
        click.echo(f"  {name} left out: {reason}")
    for line in _vm_lines(vm) if vm else ():
        click.echo(f"  {line}")


def _vm_lines(vm: VmProof) -> Iterator[str]:
    opcodes = f"runs {len(vm.proved_opcodes)} of {len(vm.opcodes)} opcodes"
    families = f", and predicts {len(vm.predicted_families)} of {len(vm.families)} families"
    yield f"the VM {opcodes}{families * bool(vm.families)}"
    yield from (f"  abstains at {use}: {why}" for use, why in vm.proof.unproved.items())
    yield from (f"  does not predict {name}: {why}" for name, why in vm.proof.unpredicted.items())
    yield from (f"  abstains where it needs {name}, which is not exported" for name in vm.missing)


def _vm_json(vm: VmProof) -> dict[str, object]:
    def part(proved: list[str], total: tuple[str, ...], left_out: object) -> dict[str, object]:
        return {"proved": len(proved), "total": len(total), "left_out": left_out}

    return {
        "opcodes": part(vm.proved_opcodes, vm.opcodes, vm.proof.unproved),
        "families": part(vm.predicted_families, vm.families, vm.proof.unpredicted),
        "missing_functions": vm.missing,
        "changes": vm.changes,
        "rules": vm.proof.rules,
    }
