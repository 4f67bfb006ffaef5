"""Who may import whom."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
HARNESS = ROOT / "harness" / "fuzzvm"

# A program travels one way, so a package imports only those before it.
LAYERS = ["targets", "inputs", "compare", "campaign", "corpus", "cli"]


def imports(folder):
    """Each absolute import under `folder`, with its file."""
    paths = list(folder.glob("**/*.py"))
    assert paths
    for path in paths:
        for line in path.read_text().splitlines():
            # Line by line, as the VM's syntax may be newer than the Python that runs this.
            statement = line.partition("#")[0].strip().replace("import (", "import _ #")
            if not statement.startswith(("import ", "from ")):
                continue
            try:
                node = ast.parse(statement).body[0]
            except SyntaxError:  # prose
                continue
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif not node.level:
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def is_standard(name):
    top = name.partition(".")[0]
    newer_than_the_harness = {"annotationlib", "_opcode_metadata"}
    return top in sys.stdlib_module_names or top in newer_than_the_harness


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        (ROOT / "vm" / "refvm", ("refvm",)),
        (HARNESS / "worker", ("fuzzvm.worker", "refvm")),
    ],
    ids=["refvm", "worker"],
)
def test_what_runs_in_the_target_needs_only_the_standard_library(folder, allowed):
    found = imports(folder)
    assert [
        each for each in found if not (is_standard(each[1]) or each[1].startswith(allowed))
    ] == []


def test_only_the_worker_imports_the_vm():
    importers = {path for path, name in imports(HARNESS) if name.partition(".")[0] == "refvm"}
    assert {path for path in importers if HARNESS / "worker" not in path.parents} == set()


def test_the_harness_takes_nothing_from_the_worker_but_the_text_of_snapshot():
    taken = {
        name
        for path, name in imports(HARNESS)
        if name.startswith("fuzzvm.worker") and HARNESS / "worker" not in path.parents
        if not name.startswith(("fuzzvm.worker.protocol", "fuzzvm.worker.snippets"))
    }
    assert taken == {"fuzzvm.worker.snapshot.make_snapshot"}


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_layers_import_only_downwards(layer):
    above = tuple(f"fuzzvm.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    assert [each for each in imports(HARNESS / layer) if each[1].startswith(above)] == []
