"""How a build specializes, where builds differ. `quickening` reads these.

Each rule comes with the example by which `proving.rules` measures it on the build. The examples are
written as in `proving.inputs`, with the helpers of `proving.samples`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Example(NamedTuple):
    """A function's body, which is run on an input, and once more after any change."""

    specialization: str
    body: str
    input: str
    change: str = ""
    runs: int = 3
    # Whether it is enough that a site has been `specialization` at some time.
    may_miss: bool = False


def _if_hits(*example: Any, **options: Any) -> Any:
    return field(default=False, metadata={"example": Example(*example, **options), "hits": True})


def _unless_hits(*example: Any, **options: Any) -> Any:
    return field(default=True, metadata={"example": Example(*example, **options), "hits": False})


_IN_A_DICT = 'with_dict(cls()(), {"x": 1})'
_WITH_A_DICT = "with_dict(having(cls()(), x=1))"
_AT_THE_LIMIT = "near_the_limit(lambda: a(1))"


@dataclass(frozen=True, slots=True)
class Rules:
    # A counter as a whole: how much one run takes off it, what it starts as, and what it is set to
    # when its site specializes. Below the step are the bits of its backoff.
    counter_step: int = 16
    warmup: int = 16 | 1
    cooldown: int = 16 * 52
    # For each backoff, what the counter is set to when its site fails to specialize.
    restarts: Sequence[tuple[int, int]] = ()

    # -- Attributes

    # An instance attribute that hides one of the class is specialized as an instance attribute. An
    # attribute that is nowhere leaves the site as it is, and restarts its cooldown.
    looks_for_shadowing: bool = _if_hits(
        "LOAD_ATTR_INSTANCE_VALUE", "a.x", "having(cls(x=2)(), x=1)"
    )
    # LOAD_ATTR_MODULE takes subclasses of the module type too.
    module_subclasses: bool = _if_hits("LOAD_ATTR_MODULE", "a.x", "module(cls(ModuleType), x=1)")
    # And modules that define `__getattr__`.
    modules_with_getattr: bool = _if_hits("LOAD_ATTR_MODULE", "a.x", "module(x=1, __getattr__=id)")
    # Attributes of classes with a metaclass are specialized.
    metaclasses: bool = _if_hits(
        "LOAD_ATTR_CLASS_WITH_METACLASS_CHECK", "a.x", "cls(x=1, meta=cls(type))"
    )
    # So is a class attribute that is an instance of that very class, like an enum's member.
    members_of_their_class: bool = _if_hits("LOAD_ATTR_CLASS", "a.x", "having(c := cls(), x=c())")
    # An instance that has a dict is not given the forms for inline values.
    dict_bars_inline_values: bool = _unless_hits("LOAD_ATTR_INSTANCE_VALUE", "a.x", _WITH_A_DICT)
    # The same, for STORE_ATTR.
    dict_bars_inline_stores: bool = _unless_hits(
        "STORE_ATTR_INSTANCE_VALUE", "a.x = 1", _WITH_A_DICT, may_miss=True
    )
    # The _WITH_VALUES forms miss once any instance of the class has an attribute of a new name.
    keys_version: bool = _unless_hits(
        "LOAD_ATTR_METHOD_WITH_VALUES", "a.x()", "cls(x=lambda self: 1)()", "sibling(a).other = 1"
    )
    # STORE_ATTR_WITH_HINT misses if the instance has been given a subclass of dict.
    hinted_stores_need_exact_dict: bool = _unless_hits(
        "STORE_ATTR_WITH_HINT", "a.x = 1", _IN_A_DICT, "a.__dict__ = cls(dict)(a.__dict__)"
    )
    # The WITH_HINT forms hit in a dict that has other keys than strings.
    general_hints: bool = _if_hits("LOAD_ATTR_WITH_HINT", "a.x", _IN_A_DICT, "a.__dict__[1] = 1")
    # A STORE_ATTR that deletes fails to specialize, and is not just passed over.
    deletions_back_off: bool = False
    # LOAD_GLOBAL is specialized for a namespace that is an instance's dict, though it never hits.
    split_namespaces: bool = _if_hits(
        "LOAD_GLOBAL_MODULE", "a[0]((lambda: x).__code__)", "reader(split(x=1))", may_miss=True
    )
    # A `__getattribute__` is specialized even if it has never run.
    unused_overrides: bool = _if_hits(
        "LOAD_ATTR_GETATTRIBUTE_OVERRIDDEN",
        "for owner in (1j, a): owner.real",
        "cls(__getattribute__=lambda self, name: 2)()",
        runs=1,
    )
    # LOAD_ATTR_PROPERTY guards the getter's version, and not only its signature.
    property_version: bool = _unless_hits(
        "LOAD_ATTR_PROPERTY",
        "a.x",
        "cls(x=property(lambda self: 1))()",
        "versionless(type(a).x.fget)",
    )
    # Loading a class method from an instance, for a call, makes no bound method.
    unbound_class_methods: bool = _if_hits(
        "CALL_PY_EXACT_ARGS", "a.x()", "cls(x=classmethod(lambda cls: 1))()"
    )

    # -- Calls

    # The _GENERAL calls miss near the recursion limit, as the _EXACT_ARGS ones always have.
    general_calls_check_depth: bool = _unless_hits(
        "CALL_PY_GENERAL", _AT_THE_LIMIT, "lambda x, y=0: x"
    )
    # CALL_BOUND_METHOD_GENERAL has split the method by then.
    splits_methods_early: bool = _if_hits(
        "CALL_PY_GENERAL", _AT_THE_LIMIT, "cls(m=lambda *x: 1)().m", runs=64, may_miss=True
    )
    # A builtin class with no vectorcall is given CALL_NON_PY_GENERAL.
    calls_any_builtin_class: bool = _if_hits("CALL_NON_PY_GENERAL", "a()", "property")
    # `__init__` is inlined only for classes with inline values, and only with exact arguments.
    exact_initializers: bool = _unless_hits(
        "CALL_ALLOC_AND_ENTER_INIT", "a()", "cls(__init__=lambda self, x=0: None)"
    )
    # CALL_ALLOC_AND_ENTER_INIT misses near the recursion limit.
    initializers_check_depth: bool = _unless_hits(
        "CALL_ALLOC_AND_ENTER_INIT", _AT_THE_LIMIT, "cls(__init__=lambda self, x: None)"
    )
    # CALL_LIST_APPEND takes no subclass of list.
    appends_to_exact_lists: bool = _unless_hits("CALL_LIST_APPEND", "a.append(1)", "cls(list)()")
    # Its result may be used.
    appends_give_a_result: bool = _if_hits("CALL_LIST_APPEND", "return a.append(1)", "[]")
    # CALL_LEN needs a plain call, with no `self`. So does CALL_ISINSTANCE.
    plain_len: bool = _unless_hits("CALL_LEN", "@a ;; def f(): pass", "len")
    plain_isinstance: bool = _if_hits(
        "CALL_BUILTIN_FAST", "a.x(type)", "cls(x=classmethod(isinstance))()"
    )

    # -- Operators

    # Integer arithmetic is specialized only for one-digit values and results.
    compact_arithmetic: bool = _unless_hits("BINARY_OP_ADD_INT", "a + a", "2**70")
    # And so is an integer's truth.
    compact_truth: bool = _unless_hits("TO_BOOL_INT", "return not a", "2**70")
    # A list may be indexed from the end, once the site is specialized.
    negative_list_index: bool = _if_hits(
        "BINARY_OP_SUBSCR_LIST_INT", "a[b.x]", "[0], module(x=0)", "b.x = -1"
    )
    # `__getitem__` is not cached on a class that can have no version.
    getitem_needs_type_version: bool = _unless_hits(
        "BINARY_SUBSCR_GETITEM", "a[0]", "worn_out(cls(__getitem__=pair)())", may_miss=True
    )
    # Subscripts take any mapping whose slot is that of dict.
    dict_subclasses: bool = _if_hits("STORE_SUBSCR_DICT", "a[0] = 1", "cls(dict)()")
    # BINARY_OP_EXTEND also joins and repeats sequences, and merges dicts.
    extends_sequences: bool = _if_hits("BINARY_OP_EXTEND", "a + a", "(1,)")
    # And it mixes floats with ints in augmented assignments.
    extends_in_place: bool = _if_hits("BINARY_OP_EXTEND", "a += 1", "0.5")
