"""Who may import whom."""

import ast
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
HARNESS = ROOT / "harness" / "fuzzvm"

# An input travels one way, so each part imports only those before it.
LAYERS = [
    *("errors", "worker", "targets", "patch", "inputs", "generate", "compare", "deopts", "costs"),
    *("reduce", "causes", "campaign", "suite", "report", "corpus", "api", "strategies"),
    *("pytest_plugin", "cli"),
]


def imports(folder):
    """Each absolute import under `folder`, with its file."""
    paths = list(folder.glob("**/*.py")) or [folder.with_suffix(".py")]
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


def test_so_does_the_part_of_the_generator_that_explores_the_target():
    seen, pending, foreign = set(), [HARNESS / "generate/reflection/exploration.py"], set()
    while pending:
        seen.add(path := pending.pop())
        for _, name in imports(path):
            if name.startswith("fuzzvm.generate."):
                module = HARNESS.parent.joinpath(*name.split("."))
                files = (each.with_suffix(".py") for each in (module, module.parent))
                pending += {*filter(Path.is_file, files)} - seen
            elif not is_standard(name):
                foreign.add((path.name, name))
    assert len(seen) > 5
    assert {name for name, _ in foreign} <= {
        "helpers.py",  # for `_testcapi`; it is read, and never imported
        "syntax.py",  # whose tool for renewing its samples runs in the harness
    }


def test_only_the_worker_imports_the_vm():
    importers = {path for path, name in imports(HARNESS) if name.partition(".")[0] == "refvm"}
    assert {path for path in importers if HARNESS / "worker" not in path.parents} == set()


def test_the_harness_takes_nothing_from_the_worker_but_what_both_ends_need():
    taken = {
        name
        for path, name in imports(HARNESS)
        if name.startswith("fuzzvm.worker") and HARNESS / "worker" not in path.parents
        if not name.startswith(("fuzzvm.worker.protocol", "fuzzvm.worker.snippets"))
    }
    assert taken == {"fuzzvm.worker.snapshot.make_snapshot", "fuzzvm.worker.landlock"}


def test_every_part_has_a_layer():
    sources = HARNESS.rglob("*.py")  # not folders, since a moved package leaves its cache behind
    parts = {path.relative_to(HARNESS).parts[0].removesuffix(".py") for path in sources}
    assert {part for part in parts if not part.startswith("__")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_layers_import_only_downwards(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    ours = [(path, name.split(".")) for path, name in imports(HARNESS / layer)]
    assert [each for each in ours if each[1][0] == "fuzzvm" and each[1][1] not in allowed] == []


def test_the_picture_in_the_docs_has_the_layers_in_their_order():
    page = (ROOT / "docs" / "internals" / "architecture.md").read_text()
    drawn = re.findall(r"(\w+)/", page.split("```")[1])
    folders = [name for name in LAYERS if (HARNESS / name).is_dir()]
    assert sorted(drawn) == sorted(folders)
    assert [name for name in drawn if name in folders[5:]] == folders[5:]  # the line of arrows


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / name if name else page
            headings = (
                re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor and path.exists() else []
            )
            anchors = [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, name, anchor))
    assert broken == []
