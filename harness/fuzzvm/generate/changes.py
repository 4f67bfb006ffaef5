"""Changes: one thing that an answer depends on becomes different.

A change is a statement over the scenario's global names, so it can run anywhere, unless it gives
`local` (only in the hot function or its caller), `outside` (only between calls) or `inside` (only
during one). It may fail. An assignment also knows the old value, so it can be undone or staged.
"""

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry, words

_LAZY = '__lazy_import__("math")'


def _assign(
    name: str, place: str, old: str, new: str, needs: str = "", gives: str = "", **sets: str
) -> Entry:
    return entry(
        name,
        "$place = $new",
        needs,
        f"assignment releases {gives}",
        place=place,
        old=old,
        new=new,
        **sets,
    )


def _delete(name: str, place: str, needs: str, gives: str = "") -> Entry:
    return entry(name, "del $place", needs, f"releases {gives}", place=place)


def _elsewhere(name: str, namespace: str, needs: str) -> Entry:
    """Run the same hot code, as a function of the same version, with other globals."""
    code = f"run = types.FunctionType(build.__code__, {namespace})($cells)"
    return entry(name, code, f"factory {needs}", "outside")


def _operand_changes(o: str) -> tuple[Entry, ...]:
    big, place = o.upper(), f"${o}_place"
    old, new, name = f"{big}${o}_wrap", f"{big}2${o}_wrap", f"G{big}"
    shared = f"{o}.shared !{o}.global !{o}.in_frame"
    return (
        _assign(f"{o}_local", place, old, new, f"{o}.local", "local"),
        _assign(f"{o}_shared", place, old, new, shared, f"{o}.replaced"),
        _assign(f"{o}_in_frame", place, old, new, f"{o}.in_frame", "inside"),
        _assign(
            f"{o}_global", place, old, new, f"{o}.global", f"{o}.replaced", scope=f"global {name}"
        ),
        _assign(f"{o}_in_globals", f'globals()["{name}"]', old, new, f"{o}.global"),
        _assign(f"{o}_lookalike_name", f'globals()[Str("{name}")]', old, new, f"{o}.global"),
        _assign(f"{o}_lazy", place, old, _LAZY, f"{o}.global 3.15", scope=f"global {name}"),
        _assign(f"{o}_lazy_builtin", place, old, _LAZY, f"{o}.builtin 3.15"),
        entry(f"{o}_globals_update", f"globals().update({name}={big}2)", f"{o}.global"),
        _assign(f"{o}_unbound", place, old, "...", f"{o}.unbindable", "outside"),
        _delete(f"{o}_deleted", place, f"{o}.deletable !{o}.global"),
        entry(f"{o}_global_deleted", f'del globals()["{name}"]', f"{o}.global"),
        entry(
            f"{o}_computed_by_module",
            f"MOD{big}.__getattr__ = lambda name: {big}2\ndel {place}",
            f"{o}.in_module",
        ),
        entry(f"{o}_shadowed", f'globals()["B{big}"] = {big}2', f"{o}.builtin"),
        entry(
            f"{o}_other_closure",
            f"run = build({'X2, $y_cell' if o == 'x' else 'X, Y2'})",
            f"{o}.closure",
            "outside",
        ),
        _elsewhere(f"{o}_other_globals", f'{{**globals(), "{name}": {big}2}}', f"{o}.global"),
        _elsewhere(
            f"{o}_other_builtins",
            f'{{**globals(), "__builtins__": {{**hot.__builtins__, "B{big}": {big}2}}}}',
            f"{o}.builtin",
        ),
        _elsewhere(f"{o}_mapping_globals", f'Lying(globals(), "{name}", {big}2)', f"{o}.global"),
        entry(
            f"{o}_cloned_function",
            f'run = types.FunctionType(hot.__code__, {{**globals(), "{name}": {big}2}})',
            f"{o}.global !factory",
            "outside",
        ),
    )


_ANSWER = "lambda *args, **options: W"
_FAKE = "lambda *args: 42"

_BUILTINS = (
    entry("builtin_shadowed", f'globals()["$builtin"] = {_FAKE}', "uses_builtin"),
    _assign(
        "builtin_replaced",
        '__builtins__["$builtin"]',
        "builtins.$builtin",
        _FAKE,
        "uses_builtin private",
    ),
    entry("builtin_deleted", 'del __builtins__["$builtin"]', "uses_builtin private"),
    _elsewhere(
        "mapping_builtins",
        f'{{**globals(), "__builtins__": Lying(hot.__builtins__, "$builtin", {_FAKE})}}',
        "uses_builtin",
    ),
    _elsewhere("builtin_elsewhere", f'{{**globals(), "$builtin": {_FAKE}}}', "uses_builtin"),
    _elsewhere(
        "other_builtins",
        f'{{**globals(), "__builtins__": {{**hot.__builtins__, "$builtin": {_FAKE}}}}}',
        "uses_builtin",
    ),
)

_CONTENTS = (
    entry("cleared", "X.clear()", "x.value x.mutable"),
    entry("grown", "X.extend([4] * 20)", "x.value x.list"),
    entry("shrunk", "X.pop()", "x.value x.list"),
    entry("item_replaced", "X[0] = $stranger", "x.value x.list !closed"),
    entry("value_replaced", "X[$key] = $stranger", "x.value x.dict"),
    entry("rehashed", "X.update(dict.fromkeys(range(3, 20)))", "x.value x.dict"),
    entry("element_added", "X.add($index)", "x.value x.set"),
    entry("key_hash", "Token.__hash__ = None", "y.key"),
    entry("reflection_added", "Token.__radd__ = note", "reflects y.token"),
    entry("token_class", "X.__class__ = Active", "x.value x.token"),
    entry("token_method", "Token.$hook = lambda *args: 0", "x.value x.token"),
)

_RECEIVER = (
    _assign("class_swapped", "X.__class__", "A", "B", "x.instance"),
    # Without a dict to check, a method load rests on the class alone.
    _assign("bare_class_swapped", "X.__class__", "A", "B", "x.instance !dict"),
    _assign("class_derived", "X.__class__", "A", "Derived", "x.instance"),
    _assign("attribute_set", "X.$name", "V", "W", "x.instance"),
    _assign("attribute_in_dict", 'vars(X)["$name"]', "V", "W", "x.instance dict"),
    _delete("attribute_deleted", "X.$name", "x.instance"),
    entry("shared_key_added", "A($args).fresh = 0", "instances dict"),
    entry("dict_replaced", 'X.__dict__ = {"b": 0, "$name": W}', "x.instance dict"),
    entry("dict_subclass", 'X.__dict__ = Lying({"$name": V}, "$name", W)', "x.instance dict"),
    entry("dict_cleared", "vars(X).clear()", "dict !x.class"),
    entry("dict_deleted", "del X.__dict__", "x.instance dict"),
    entry("dict_updated", "vars(X).update($name=W)", "dict !x.class"),
    entry("lookalike_key", 'vars(X)[Str("$name")] = W', "dict !x.class"),
    _assign("module_member", "X.$member_key", "M", "M2", "x.module"),
    _delete("module_member_deleted", "X.$member_key", "x.module"),
    entry("module_getattr", f"X.__getattr__ = {_ANSWER}\ndel X.$name", "x.module"),
    _assign(
        "module_class",
        "X.__class__",
        "types.ModuleType",
        'type("Sub", (types.ModuleType,), {"$name": $override})',
        "x.module",
    ),
)

_TYPE = (
    _assign("member_replaced", "$holder.$member_key", "M", "M2", "class", "on_type"),
    _assign("member_retyped", "$holder.$name", "M", "$override", "class", "on_type"),
    _delete("member_deleted", "$holder.$member_key", "class", "on_type"),
    entry("member_shadowed", "A.$name = $override", "class"),
    _assign("mark_changed", "A.c", "1", "$stranger", "class"),
    entry("hook_added", f"$holder.$hook = {_ANSWER}", "class"),
    entry("class_faked", "A.__class__ = property(lambda self: B)", "class"),
    _assign("bases_swapped", "A.__bases__", "A.__bases__", "B.__bases__", "base"),
    entry(
        "mro_recomputed", "Meta.mro = lambda cls: [cls, object]\nA.__bases__ = A.__bases__", "meta"
    ),
    entry(
        "base_inserted", 'A.__bases__ = (type("New", A.__bases__, {"$member_key": M2}),)', "base"
    ),
    _assign("made_abstract", "A.__abstractmethods__", "frozenset()", 'frozenset("a")', "class"),
    _assign("renamed", "A.__name__", '"A"', '"Renamed"', "class"),
    entry("allocator_added", f"A.__new__ = {_ANSWER}", "constructor"),
    entry("metaclass_member", "Meta.$name = $override", "meta"),
    entry("metaclass_member_deleted", "del Meta.$name", "meta on_class"),
    entry("metaclass_descriptor_gains_set", "Knob.__set__ = note", "knob"),
    entry(
        "metaclass_rebased",
        'Meta.__bases__ = (type("New", (type,), {"$name": $override}),)',
        "meta",
    ),
    entry("metaclass_hook", f"Meta.$meta_hook = {_ANSWER}", "meta"),
    _assign(
        "metaclass_swapped",
        "A.__class__",
        "Meta",
        'type("Other", (type,), {"$name": $override})',
        "meta",
    ),
)

# The class still holds the same object, but that object now behaves otherwise.
_CACHED_VALUE = (
    _assign("value_class", "V.__class__", "Token", "Active", "token"),
    _assign(
        "own_instance_class",
        "V.__class__",
        "A",
        f'type("Sub", (A,), {{"__slots__": (), "__get__": {_ANSWER}}})',
        "own_instance",
    ),
    entry("own_instance_gains_get", f"A.__get__ = {_ANSWER}", "own_instance"),
    entry("value_gains_get", f"Token.__get__ = {_ANSWER}", "token"),
    entry("value_gains_set", f"Token.__get__ = Token.__set__ = {_ANSWER}", "token"),
    entry("descriptor_gains_set", "Getter.__set__ = note", "descriptor"),
    entry("descriptor_loses_get", "del Getter.__get__", "descriptor"),
    entry("descriptor_loses_set", "del Accessor.__set__", "descriptor"),
    entry("descriptor_class", "M.__class__ = Token", "descriptor"),
    entry("wrapper_reinitialized", "M.__init__(other_impl)", "wrapper"),
)

_FUNCTION = (
    _assign("code_replaced", "impl.__code__", "impl.__code__", "other_impl.__code__", "function"),
    entry(
        "initializer_reshaped",
        "impl.__code__ = (lambda $reshaped).__code__",
        "constructor function",
    ),
    entry("code_reshaped", "impl.__code__ = (lambda $reshaped).__code__", "function"),
    _assign("defaults_replaced", "impl.__defaults__", "(5,)", "(W,)", "function"),
    _assign("defaults_too_many", "impl.__defaults__", "(5,)", "(W,) * 5", "function"),
    _assign("defaults_removed", "impl.__defaults__", "(5,)", "None", "function default"),
    _assign(
        "keyword_defaults", "impl.__kwdefaults__", '{"extra": 5}', "$new_keywords", "keyword_only"
    ),
    _assign("keyword_default", 'impl.__kwdefaults__["extra"]', "5", "W", "keyword_only"),
    _assign("cell_replaced", "impl.__closure__[0].cell_contents", "V", "W", "function cell"),
    entry("cell_emptied", "del impl.__closure__[0].cell_contents", "function cell"),
    _assign("answer_rebound", "V", "V", "W", "function reads_v", scope="global V"),
    entry("answer_deleted", 'del globals()["V"]', "function reads_v"),
    _assign("foreign_global", 'SPACE["V"]', "V", "W", "function foreign reads_v"),
    _assign(
        "foreign_builtin",
        'impl.__builtins__["abs"]',
        "abs",
        "str",
        "function foreign reads_builtin",
    ),
    entry("callee_builtin_shadowed", 'impl.__globals__["abs"] = str', "function reads_builtin"),
    entry("getter_replaced", "impl.__code__ = other_impl.__code__", "function instances"),
    entry("function_renamed", 'impl.__qualname__ = "renamed"', "function"),
    # Some inlined calls check the limit only when the data stack's chunk is full. That is late,
    # not wrong, so go past the largest chunk that the worker makes.
    entry(
        "recursion_deepened",
        "DEPTH[1] = 20000\nsys.setrecursionlimit(150)",
        "recursive",
        "outside deep",
        def_LIMIT="LIMIT = sys.getrecursionlimit()",
        cleanup="sys.setrecursionlimit(LIMIT)",
    ),
    entry(
        "recursion_overflows",
        "DEPTH[1] = 20000",
        "recursive",
        "outside deep",
        def_LIMIT="LIMIT = sys.getrecursionlimit()",
        setup="sys.setrecursionlimit(150)",
        cleanup="sys.setrecursionlimit(LIMIT)",
    ),
)


def _instrument(name: str, setter: str) -> Entry:
    return entry(
        name,
        f"sys.{setter}(tracer)",
        "!recursive",
        "counts stores traced",
        cleanup=f"sys.{setter}(None)",
    )


CHANGE = Vocabulary(
    "change",
    entry("none", attempt="pass"),
    entry("disturbance", "$disturbance"),
    _instrument("traced", "settrace"),
    _instrument("profiled", "setprofile"),
    *_operand_changes("x"),
    *_operand_changes("y"),
    *_BUILTINS,
    *_CONTENTS,
    *_RECEIVER,
    *_TYPE,
    *_CACHED_VALUE,
    *_FUNCTION,
)

# These leave every answer alone, but move the object or the runtime onto another path.
DISTURBANCE = Vocabulary(
    "disturbance",
    entry("dict_materialized", "vars(X)", "dict"),
    entry("dict_copied", "X.__dict__ = dict(vars(X))", "x.instance dict"),
    entry("dict_shared", "Token().__dict__ = vars(X)", "x.instance dict"),
    entry("dict_reordered", 'vars(X)["$name"] = vars(X).pop("$name")', "dict !x.class"),
    entry("dict_general_keys", "vars(X)[0] = 0", "dict !x.class"),
    entry("attribute_added", "X.z = 0", "!x.value"),
    entry("attribute_removed", "X.z = 0\ndel X.z", "!x.value"),
    entry("many_attributes", 'for k in range(32): setattr(X, f"z{k}", k)', "dict"),
    entry("sibling_attribute", "A($args).$name = W", "x.instance"),
    entry("class_reassigned", "X.__class__ = B\nX.__class__ = A", "x.instance"),
    entry("class_touched", "A.z = 0", "class"),
    entry("versions_exhausted", "wear($worn, 1010)", "class"),
    entry("versions_running_out", "wear($worn, 998)", "class"),
    entry("twins_exhausted", "wear(A, 1010)\nwear(B, 1010)", "class"),
    entry(
        "twins_unversioned",
        "impl.__code__ = impl.__code__\nother_impl.__code__ = other_impl.__code__",
        "function",
    ),
    entry("bases_reassigned", "A.__bases__ = A.__bases__", "class"),
    entry("code_reassigned", "impl.__code__ = impl.__code__", "function"),
    entry("hot_code_copied", "hot.__code__ = hot.__code__.replace()"),
    entry("global_added", 'globals()["Z"] = 0'),
    entry("globals_general_keys", 'globals()[Str("Z")] = 0'),
    entry("globals_churned", 'for k in range(12): globals()["Z"] = k'),
    entry("globals_resized", 'globals().update({f"Z{k}": k for k in range(40)})'),
    entry("type_cache_cleared", "sys._clear_type_cache()", "!3.13"),
    entry("caches_cleared", "sys._clear_internal_caches()", "3.13"),
    entry("collected", "gc.collect(0)"),
)

_CROWD = "HOARD.append(crowd(127000))"

# What happened to the subject before the warm-up.
HISTORY = Vocabulary(
    "history",
    entry("none"),
    # With its other names gone, a replaced object dies, and a borrowed reference to it dangles.
    entry("orphaned_member", "globals().update(M=None, impl=None, V=0)", "class !lifetime"),
    entry(
        "orphaned_operand", "globals().update(X=None)", "x.replaced !lifetime !starved", "orphaned"
    ),
    entry("born_abstract", 'A.__abstractmethods__ = frozenset("a")', "constructor"),
    entry("worn_out", "wear($worn, 1010)", "class"),
    entry("disturbed", "try:\n    $disturbance\nexcept Exception:\n    pass"),
    # Types are numbered from 2**17, and code from 1. This makes live functions of those numbers.
    entry("versions_overlap", _CROWD, "class function !constructor !starved"),
    entry("callee_versions_overlap", _CROWD, "constructor function !starved"),
)

VOCABULARIES = (
    *(CHANGE, DISTURBANCE, HISTORY),
    words("worn", "A", "$holder"),
    words("override", "W", "property(lambda self: W)", _ANSWER, "None", "Active()"),
    words(
        "hook",
        *("__getattribute__", "__getattr__", "__setattr__", "__bool__", "__len__", "__eq__"),
        *("__init__", "__call__", "__get__"),
    ),
    words(
        "meta_hook", "__call__", "__getattribute__", "__getattr__", "__instancecheck__", "__bool__"
    ),
    words("reshaped", ": 0", "a: 1", "a, b: 2", "a, b, c: 3", "*a, **k: 4", "*a, **k: (yield 5)"),
    words("new_keywords", '{"extra": W}', "None", "{}"),
)
