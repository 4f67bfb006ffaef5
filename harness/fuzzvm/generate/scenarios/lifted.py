"""Makes scenarios of a script, so that values, changes and observers apply to its own code.

Each statement that does work becomes the round of a scenario, and the statements before it are the
setup. Its literals and variables become the inputs. The script's classes, functions and globals are
the places that can be changed.
"""

import ast
import sys
from collections.abc import Iterator

from fuzzvm.generate.case import Case, Input, Probes, Seed, Step
from fuzzvm.generate.catalogue import library
from fuzzvm.generate.catalogue.changes import Place, Sort
from fuzzvm.generate.catalogue.operations import OPERANDS, USUAL_QUESTIONS, Operation
from fuzzvm.generate.catalogue.values import LITERALS, Value
from fuzzvm.generate.scenarios.blinding import blinded
from fuzzvm.generate.scenarios.enumerated import asking
from fuzzvm.inputs.syntax import DEFINITIONS, FUNCTIONS, Edit, Parser, changed, walk

_MOST_SCENARIOS, _MOST_OF_A_PATCH = 4, 16
_LONG_LOOP, _SHORT_LOOP = 100, 3  # the hot loop around a statement is what makes its loops hot
_OUTPUTS = "print", "observe"
# The globals of a printed case, besides the helpers.
_TAKEN = (
    *OPERANDS,
    *("hot", "frame", "work", "part", "rows", "later", "probes", "hooks", "change", "ledger"),
    *("holder", "heard", "bound", "entry", "Entry", "Base", "error"),
)
_PART = "def part():\n    pass"


def lift(parser: Parser, seed: Seed, source: str) -> list[Case] | None:
    """Return the plainest case of each scenario, or None if the target cannot compile it."""
    tree = parser.parse(source)
    if tree is None:
        return None
    _rename_clashes(tree)
    text = parser.unparse(
        tree,
        {
            **dict(_observations(tree)),
            **dict(_shorter_loops(tree)),
            **dict(blinded(tree)),
            **_without_future(parser, tree),
        },
    )
    if text is None or (tree := parser.parse(text)) is None:
        return None
    working = [at for at, each in enumerate(tree.body) if _does_work(each, tree)]
    seed = seed._replace(modules=(*_standard_modules(tree),))
    most = _MOST_OF_A_PATCH if seed.is_of_the_patch else _MOST_SCENARIOS
    cases = (_scenario(parser, seed, tree, at) for at in working[:most])
    return [*filter(None, cases)]


def _standard_modules(tree: ast.Module) -> Iterator[str]:
    """Any other module might hang or crash on import, which only its own case may pay for."""
    for node in walk(tree):
        match node:
            case ast.Import(aliases):
                names = [each.name for each in aliases]
            case ast.ImportFrom(str(module)):
                names = [module]
            case _:
                continue
        yield from (each for each in names if each.partition(".")[0] in sys.stdlib_module_names)


def _rename_clashes(tree: ast.Module) -> None:
    """Rename, in place, the script's globals that a case needs for itself."""
    own = {each.name for each in tree.body if isinstance(each, DEFINITIONS)}
    own |= {node.id for node in walk(tree) if _is_stored(node) and isinstance(node, ast.Name)}
    clashes = own & {*_TAKEN, *library.definitions()}
    for node in walk(tree):
        fields = vars(node)
        for field in "id", "arg", "name":
            is_member = field == "name" and isinstance(node, DEFINITIONS) and node not in tree.body
            if fields.get(field) in clashes and not is_member and not isinstance(node, ast.alias):
                fields[field] += "_"
        if isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [each + "_" * (each in clashes) for each in node.names]


def _is_stored(node: ast.AST) -> bool:
    return isinstance(vars(node).get("ctx"), ast.Store)


def _logging(*values: ast.expr) -> ast.expr:
    extend = ast.Attribute(ast.Name("log", ast.Load()), "extend", ast.Load())
    return ast.Call(extend, [ast.Tuple([*values], ast.Load())], [])


def _observations(tree: ast.Module) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Other values fail an assertion on every engine, so its two sides say more than its truth."""
    for node in walk(tree):
        match node:
            case ast.Assert(ast.Compare(left, _, others)):
                yield node, ast.Expr(_logging(left, *others))
            case ast.Assert(test):
                yield node, ast.Expr(_logging(test))
            case ast.Call(ast.Name(name), arguments) if name in _OUTPUTS:
                yield node, _logging(*arguments)


def _shorter_loops(tree: ast.Module) -> Iterator[tuple[ast.AST, ast.AST]]:
    for node in walk(tree):
        match node:
            case ast.Call(ast.Name("range"), counts):
                least = _LONG_LOOP
            case ast.Call(ast.Name(), counts):
                least = 10 * _LONG_LOOP
            case ast.BinOp(ast.List() | ast.Tuple(), ast.Mult(), count):
                counts, least = [count], _LONG_LOOP
            case _:
                continue
        for each in counts:
            if isinstance(each, ast.Constant) and type(each.value) is int and each.value >= least:
                yield each, ast.Constant(_SHORT_LOOP)


def _without_future(parser: Parser, tree: ast.Module) -> Edit:
    """Lines are put before a script, so it cannot import from `__future__`. Quotes do the same."""
    imports = [each for each in tree.body if vars(each).get("module") == "__future__"]
    edit: dict[ast.AST, ast.AST] = {each: ast.Pass() for each in imports}
    if any(alias.name == "annotations" for each in imports for alias in vars(each)["names"]):
        for node in walk(tree):
            if hint := vars(node).get("annotation") or vars(node).get("returns"):
                text = parser.unparse(changed(tree, body=[ast.Expr(hint)]), {}) or "object"
                edit[hint] = ast.Constant(text.strip())
    return edit


def _does_work(statement: ast.stmt, tree: ast.Module) -> bool:
    """Return whether it loops, shows something, or calls one of the script's own functions."""
    if isinstance(statement, (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Pass)):
        return False
    own = {each.name for each in tree.body if isinstance(each, FUNCTIONS)}
    if not isinstance(statement, ast.Assign):
        return not isinstance(vars(statement).get("value"), ast.Constant)
    nodes = walk(statement)
    return any(isinstance(n, ast.comprehension) or vars(n).get("id") in own for n in nodes)


def _scenario(parser: Parser, seed: Seed, tree: ast.Module, at: int) -> Case | None:
    before, statement = tree.body[:at], tree.body[at]
    stored = sorted(
        {node.id for node in walk(statement) if isinstance(node, ast.Name) and _is_stored(node)}
    )
    kinds = {each.id: _kind(vars(s).get("value")) for s in before for each in _targets(s)}
    operands = _operands(statement, {n: kind for n, kind in kinds.items() if n not in stored})
    names = OPERANDS[: len(operands)]
    edit = {
        node: ast.Name(new, ast.Load())
        for new, nodes in zip(names, operands.values(), strict=True)
        for node in nodes
    }
    body: list[ast.stmt] = [statement]
    if isinstance(statement, ast.Expr | ast.Assign):
        body = [ast.Return(statement.value)]
    elif shared := [each for each in stored if each in kinds]:
        body.insert(0, ast.Global(shared))
    [empty] = (parser.parse(_PART) or tree).body
    arguments = changed(vars(empty)["args"], args=[ast.arg(each, None, None) for each in names])
    setup = parser.unparse(changed(tree, body=before), {})
    part = parser.unparse(changed(tree, body=[changed(empty, args=arguments, body=body)]), edit)
    if setup is None or part is None:
        return None
    inputs = tuple(
        Input(n, value, takes_large=False) for n, value in zip(names, operands, strict=True)
    )
    step = Step(
        Operation("seed", f"part({', '.join(names)})"), names, (*(each.kind for each in operands),)
    )
    seed = seed._replace(
        setup=f"{setup.strip()}\n{part.strip()}".strip(), places=(*_places(before, kinds),)
    )
    hooks = sorted(
        {node.attr for node in walk(tree) if isinstance(node, ast.Attribute)} - {"extend"}
    )
    return Case(
        (step, *asking(USUAL_QUESTIONS, "r", "")),
        inputs,
        probes=Probes(hooks=(*hooks[:8],)),
        seed=seed,
    )


def _targets(statement: ast.stmt) -> list[ast.Name]:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return [n for each in targets for n in walk(each) if isinstance(n, ast.Name) and _is_stored(n)]


def _kind(value: ast.AST | None) -> str:
    """Return the kind of a literal or a display. What any other expression gives is not known."""
    name = (
        type(value.value).__name__
        if isinstance(value, ast.Constant)
        else type(value).__name__.lower()
    )
    return name if name in LITERALS else "unknown"


def _operands(statement: ast.stmt, variables: dict[str, str]) -> dict[Value, list[ast.AST]]:
    """Return the first few variables and literals that the statement reads, with their nodes."""
    found: dict[Value, list[ast.AST]] = {}
    fixed = {node for each in walk(statement) if _is_fixed(each) for node in walk(each)}
    nodes = [each for each in walk(statement) if each not in fixed]
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in variables and isinstance(node.ctx, ast.Load):
            found.setdefault(Value(node.id, variables[node.id]), []).append(node)
    for node in nodes:
        if isinstance(node, ast.Constant) and _kind(node) != "unknown":
            found.setdefault(Value(ascii(node.value).replace("inf", "1e999"), _kind(node)), [node])
    return dict([*found.items()][: len(OPERANDS)])


def _is_fixed(node: ast.AST) -> bool:
    """Return whether the values in it must stay: by syntax, or since they tune the interpreter."""
    match node:
        case ast.Call(ast.Attribute(ast.Name("sys" | "gc"))):
            return True
    return isinstance(node, ast.pattern | ast.JoinedStr)


def _places(statements: list[ast.stmt], variables: dict[str, str]) -> Iterator[Place]:
    other = "(lambda *_, **__: 41)"
    members = []
    for each in statements:
        if isinstance(each, ast.ClassDef):
            for member in each.body:
                is_method = isinstance(member, FUNCTIONS)
                for name in (
                    [vars(member)["name"]] if is_method else [n.id for n in _targets(member)]
                ):
                    members.append(name)
                    yield Place(
                        "a class of the script",
                        Sort.CLASS,
                        each.name,
                        name,
                        other if is_method else "41",
                    )
                    if is_method:
                        yield Place("a method of the script", Sort.FUNCTION, f"{each.name}.{name}")
        elif isinstance(each, FUNCTIONS):
            yield Place("a function of the script", Sort.FUNCTION, each.name)
            yield Place("a global of the script", Sort.NAMESPACE, "globals()", each.name, other)
    named = [each for each in members if not each.startswith("__")]
    for name, kind in variables.items():
        yield Place("a global of the script", Sort.NAMESPACE, "globals()", name)
        yield Place("a variable of the script", kind, name)
        for attribute in named[:2] if kind == "unknown" else ():
            yield Place("a variable of the script", Sort.INSTANCE, name, attribute)
