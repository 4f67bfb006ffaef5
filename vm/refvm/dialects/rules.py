"""How a version specializes, where versions differ. `quickening` reads these."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rules:
    # A counter is a value above this many bits of backoff.
    backoff_bits: int
    # The value that a counter restarts with after a failure, by its backoff.
    backoff_values: tuple[int, ...]
    highest_backoff: int
    # Function versions below this one are invalid.
    first_function_version: int

    # An instance attribute that hides one of the class is specialized as an instance attribute. An
    # attribute that is nowhere leaves the site as it is, and restarts its cooldown.
    looks_for_shadowing: bool = False
    # LOAD_ATTR_MODULE takes subclasses of the module type too.
    module_subclasses: bool = False
    # And modules that define `__getattr__`.
    modules_with_getattr: bool = False
    # Attributes of classes with a metaclass are specialized.
    metaclasses: bool = False
    # So is a class attribute that is an instance of that very class, like an enum's member.
    members_of_their_class: bool = False
    # An instance that has a dict is not given the forms for inline values.
    dict_bars_inline_values: bool = False
    # The same, for STORE_ATTR.
    dict_bars_inline_stores: bool = False
    # STORE_ATTR_WITH_HINT misses if the instance has been given a subclass of dict.
    hinted_stores_need_exact_dict: bool = False
    # The WITH_HINT forms hit in a dict that has other keys than strings.
    general_hints: bool = True
    # LOAD_GLOBAL is specialized for a namespace that is an instance's dict, though it never hits.
    split_namespaces: bool = True
    # A `__getattribute__` is specialized even if it has never run.
    unused_overrides: bool = False
    # LOAD_ATTR_PROPERTY guards the getter's version, and not only its signature.
    property_version: bool = True
    # Loading a class method from an instance, for a call, makes no bound method.
    unbound_class_methods: bool = False

    # The _GENERAL calls miss near the recursion limit, as the _EXACT_ARGS ones always have.
    general_calls_check_depth: bool = False
    # CALL_BOUND_METHOD_GENERAL has split the method by then.
    splits_methods_early: bool = False
    # A builtin class with no vectorcall is given CALL_NON_PY_GENERAL.
    calls_any_builtin_class: bool = False
    # `__init__` is inlined only for classes with inline values, and only with exact arguments.
    exact_initializers: bool = True
    # CALL_ALLOC_AND_ENTER_INIT misses near the recursion limit.
    initializers_check_depth: bool = False
    # CALL_LIST_APPEND takes no subclass of list, and its result may be used.
    appends_to_exact_lists: bool = False
    # CALL_LEN needs a plain call, with no `self`. So does CALL_ISINSTANCE.
    plain_len: bool = False
    plain_isinstance: bool = False

    # Integer arithmetic and truth are specialized only for one-digit values and results.
    compact_arithmetic: bool = False
    # A list may be indexed from the end, once the site is specialized.
    negative_list_index: bool = False
    # `__getitem__` is not cached on a class that can have no version.
    getitem_needs_type_version: bool = False
    # Subscripts take any mapping whose slot is that of dict.
    dict_subclasses: bool = False
    # BINARY_OP_EXTEND also joins and repeats sequences, and merges dicts.
    extends_sequences: bool = False
    # And it mixes floats with ints in augmented assignments.
    extends_in_place: bool = False
