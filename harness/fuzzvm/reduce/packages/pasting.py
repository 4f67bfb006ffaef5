"""Joins modules into one, in the order in which they are imported. Trees are changed in place."""

import ast
import builtins
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fuzzvm.inputs.syntax import DEFINITIONS, FUNCTIONS, walk

_MAIN = "__main__"
_REGISTER = "__import__('sys').modules.update(dict.fromkeys({!a}, __main__))"


@dataclass(eq=False)
class Module:
    name: str
    path: Path
    tree: ast.Module
    defined: dict[str, str] = field(default_factory=dict)
    """Its own globals, each with its name in the joined script."""
    imported: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """Its imports from other pasted modules: the module, and the name there (None for the module).
    """
    starred: list[str] = field(default_factory=list)

    @property
    def package(self) -> str:
        return self.name if self.path.stem == "__init__" else self.name.rpartition(".")[0]

    @property
    def wanted(self) -> list[str]:
        """The modules that its import statements may name."""
        return [name for node in walk(self.tree) for name in _wanted(self, node)]

    def origin(self, node: ast.ImportFrom) -> str:
        base = self.package.rsplit(".", node.level - 1)[0] if node.level else ""
        return ".".join(filter(None, (base, node.module)))


def pasted(main: Module, modules: Mapping[str, Module]) -> ast.Module:
    """Return one tree with all modules. A global is renamed if an earlier module has its name."""
    paster = _Paster(modules)
    for module in (main, *modules.values()):
        paster.declare(module)
    named = {name for each in (main, *modules.values()) for name in each.wanted}
    body = paster.body_of(main)
    late = [each for name in modules for each in paster.load(name)]  # imported inside a function
    own = [each for each in main.tree.body if not isinstance(each, ast.Import | ast.ImportFrom)]
    first = next((at for at, each in enumerate(body) if each in own), len(body))
    # Plug-ins are imported by a name that is worked out at run time.
    plugins = [name for name, each in modules.items() if name not in {*named, each.package}]
    body[first:first] = late + ast.parse(_REGISTER.format(plugins) * bool(plugins)).body
    if paster.needs_itself or plugins:
        body.insert(0, ast.Import([ast.alias(_MAIN)]))
    body.sort(key=lambda each: vars(each).get("module") != "__future__")
    main.tree.body = body
    return main.tree


class _Paster:
    def __init__(self, modules: Mapping[str, Module]) -> None:
        self.needs_itself = False
        self._modules = modules
        self._loaded: set[str] = set()
        self._taken: dict[str, object] = dict.fromkeys(vars(builtins), builtins)

    def declare(self, module: Module) -> None:
        for at, statement in enumerate(module.tree.body):
            match statement:  # for a module whose name no statement can spell
                case ast.Assign(
                    [ast.Name(bound)], ast.Call(ast.Name("__import__"), [ast.Constant(str(name))])
                ):
                    if name in self._modules and "." not in name:
                        module.tree.body[at] = ast.Import([ast.alias(name, bound)])
        for node in walk(module.tree):
            if (
                isinstance(node, ast.ImportFrom)
                and (origin := module.origin(node)) in self._modules
            ):
                for alias in node.names:
                    if alias.name == "*":
                        module.starred.append(origin)
                    else:
                        module.imported[alias.asname or alias.name] = origin, alias.name
            for alias in node.names if isinstance(node, ast.Import) else ():
                if alias.name in self._modules:
                    whole = alias.name if alias.asname else alias.name.partition(".")[0]
                    module.imported[alias.asname or whole] = whole, None
        for name, meaning in _globals_of(module):
            if name not in module.imported and name not in module.defined:
                flat = name
                while self._taken.setdefault(flat, meaning or module) != (meaning or module):
                    flat += "_"
                module.defined[name] = flat

    def load(self, name: str) -> list[ast.stmt]:
        """Return the statements of a module and its parent packages, unless already pasted."""
        above = self.load(name.rpartition(".")[0]) if "." in name else []
        if name in self._loaded or name not in self._modules:
            return above
        self._loaded.add(name)
        return above + self.body_of(self._modules[name])

    def body_of(self, module: Module) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for statement in module.tree.body:
            for node in _outside_functions(statement):
                body += [each for name in _wanted(module, node) for each in self.load(name)]
            body += self._rewritten(module, statement)
        return body

    def _meaning(self, module: Module, name: str, depth: int = 0) -> Module | str | None:
        """Return what a global stands for: a pasted module, or a name in the joined script."""
        if name in module.defined:
            return module.defined[name]
        origin, there = module.imported.get(name, ("", None))
        if origin and there is None:
            return self._modules.get(origin)
        for source in [origin] if origin else module.starred:
            other = self._modules[source]
            if depth < len(self._modules) and (
                found := self._meaning(other, there or name, depth + 1)
            ):
                return found
        return self._modules.get(
            f"{origin}.{there}" if origin else f"{module.name}.{name}" * bool(depth)
        )

    def _value(self, module: Module, node: ast.AST, local: frozenset[str]) -> Module | str | None:
        if isinstance(node, ast.Name) and node.id not in local:
            return self._meaning(module, node.id)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            owner = self._value(module, node.value, local)
            return self._meaning(owner, node.attr, 1) if isinstance(owner, Module) else None
        return None

    def _rewritten(
        self,
        module: Module,
        node: ast.AST,
        local: frozenset[str] = frozenset(),
        member: bool = False,
    ) -> list:  # type: ignore[type-arg]
        """Return the nodes that replace `node` in the joined script.

        `local` holds the names that hide globals here. A `member` is in the body of a class.
        """
        if isinstance(meaning := self._value(module, node, local), Module):
            self.needs_itself = True
            return [ast.Name(_MAIN, ast.Load())]
        if isinstance(node, ast.Name | ast.Attribute):
            if meaning and not (member and isinstance(node.ctx, ast.Store)):
                self.needs_itself |= (is_hidden := meaning in local)
                itself = ast.Attribute(ast.Name(_MAIN, ast.Load()), meaning, node.ctx)
                return [itself if is_hidden else ast.Name(meaning, node.ctx)]
            facts = {"__name__": module.name, "__file__": str(module.path)}
            if isinstance(node, ast.Name) and node.id in facts and module.name in self._modules:
                return [ast.Constant(facts[node.id])] if isinstance(node.ctx, ast.Load) else [node]
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._other_imports(module, node, local)
        if isinstance(node, ast.Delete):  # the name of a pasted module was never bound
            meanings = ((each, self._value(module, each, local)) for each in node.targets)
            node.targets = [each for each, it in meanings if not isinstance(it, Module)]
            if not node.targets:
                return []
        if isinstance(node, ast.Global):
            node.names = [module.defined.get(name, name) for name in node.names]
        if isinstance(node, DEFINITIONS) and not member and node.name not in local:
            node.name = module.defined.get(node.name, node.name)
        if isinstance(node, ast.Attribute):
            owner = self._value(module, node.value, local)
            node.attr = (
                owner.defined.get(node.attr, node.attr) if isinstance(owner, Module) else node.attr
            )
        is_function = isinstance(node, (*FUNCTIONS, ast.Lambda))
        for name, value in ast.iter_fields(node):
            inner = local | _locals_of(node) if is_function and name == "body" else local
            in_class = isinstance(node, ast.ClassDef) or (member and not is_function)
            if isinstance(value, ast.AST):
                [vars(node)[name]] = self._rewritten(module, value, inner, in_class)
            elif isinstance(value, list) and value:
                parts = (
                    self._rewritten(module, each, inner, in_class)
                    if isinstance(each, ast.AST)
                    else [each]
                    for each in value
                )
                vars(node)[name] = [each for part in parts for each in part] or [ast.Pass()]
        return [node]

    def _other_imports(
        self, module: Module, node: ast.Import | ast.ImportFrom, local: frozenset[str]
    ) -> list[ast.stmt]:
        """Return what must remain of an import: the standard library and extension modules."""
        if isinstance(node, ast.Import):
            node.names = [each for each in node.names if each.name not in self._modules]
        else:
            node.module, node.level = module.origin(node), 0
            if node.module in self._modules:
                names = [
                    (each, each.asname or each.name) for each in node.names if each.name != "*"
                ]
                node.names = [each for each, name in names if not self._meaning(module, name)]
        for alias in node.names:
            name = alias.asname or alias.name
            if name not in local and module.defined.get(name, name) != name:
                alias.asname = module.defined[name]
        return [node] if node.names else []


def _wanted(module: Module, node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        origin = module.origin(node)
        return [origin, *(f"{origin}.{each.name}" for each in node.names)]
    return [each.name for each in node.names] if isinstance(node, ast.Import) else []


def _outside_functions(node: ast.AST, skipped: tuple[type, ...] = FUNCTIONS) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, (*skipped, ast.Lambda)):
        for child in ast.iter_child_nodes(node):
            yield from _outside_functions(child, skipped)


def _bound_in(statements: list[ast.stmt]) -> Iterator[str]:
    for node in (each for top in statements for each in _outside_functions(top, DEFINITIONS)):
        if isinstance(node, DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id


def _globals_of(module: Module) -> Iterator[tuple[str, object]]:
    """Yield each global's name. An import comes with its origin, since modules may share it."""
    for node in (each for top in module.tree.body for each in _outside_functions(top, DEFINITIONS)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                yield alias.asname or alias.name, (module.origin(node), alias.name)
            elif alias.asname or "." not in alias.name:
                yield alias.asname or alias.name, alias.name
    declared = (name for n in walk(module.tree) if isinstance(n, ast.Global) for name in n.names)
    yield from ((name, None) for name in (*_bound_in(module.tree.body), *declared))


def _locals_of(function: ast.AST) -> set[str]:
    body = vars(function)["body"]
    parameters = {each.arg for each in walk(vars(function)["args"]) if isinstance(each, ast.arg)}
    declared = {name for n in walk(function) if isinstance(n, ast.Global) for name in n.names}
    return parameters.union(_bound_in(body) if isinstance(body, list) else ()) - declared
