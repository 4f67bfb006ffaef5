"""Pastes a script's pure-Python modules and data files into it, so that they shrink too."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from fuzzvm.compare import Side
from fuzzvm.errors import InputError
from fuzzvm.inputs.script import Input
from fuzzvm.inputs.source import decode, read_script
from fuzzvm.inputs.syntax import Parser
from fuzzvm.reduce.packages.files import contents_of, take_in
from fuzzvm.reduce.packages.loading import loaded_by
from fuzzvm.reduce.packages.pasting import Module, pasted
from fuzzvm.reduce.packages.pruning import (
    with_whole_functions,
    without_idle_code,
    without_unused_definitions,
)
from fuzzvm.worker.protocol import Limits


def with_packages(
    parser: Parser, given: Input, reference: Side, limits: Limits, library: tuple[str, ...] = ()
) -> Iterator[str]:
    """Yield versions of the script with its modules pasted in, the shortest first.

    All modules come to share one namespace, so the caller must check that the bug survives. Of
    the standard library, only the modules named in `library` are pasted.
    """
    loaded = loaded_by(reference, replace(given.script, include=()), limits, library)
    data = contents_of(loaded.data)
    for files, prunes in product([data, {}] if data else [{}], (True, False)):
        if not (loaded.modules or (files and not prunes)):
            continue
        modules = {}
        for name, path in loaded.modules.items():
            try:
                tree = parser.parse(decode(read_script(Path(path))))
            except InputError:
                continue  # it stays an import
            if tree is not None:
                if prunes and loaded.lines:
                    lines = loaded.lines.get(path, set())
                    without_idle_code(tree, with_whole_functions(tree, lines))
                modules[name] = Module(name, Path(path), tree)
        if (main := parser.parse(given.text)) is None:
            return
        whole = pasted(Module(given.module or "__main__", given.path.resolve(), main), modules)
        if files:
            take_in(files, whole)
        texts = [parser.unparse(whole, {})]
        if prunes:  # but a definition may also be looked up by a name that is worked out
            without_unused_definitions(whole)
            texts.insert(0, parser.unparse(whole, {}))
        yield from filter(None, dict.fromkeys(texts))
