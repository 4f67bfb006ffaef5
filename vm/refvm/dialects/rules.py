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
    # So are class attributes whose own class could change, as long as it has no `__get__` now.
    mutable_class_attributes: bool = False
    # Slots that read as None when empty are specialized.
    optional_slots: bool = False
    # An instance that has a dict is not given the forms for inline values.
    dict_bars_inline_values: bool = False
    # LOAD_ATTR_PROPERTY guards the getter's version, and not only its signature.
    property_version: bool = True
    # Loading a class or static method for a call makes no bound method.
    unbound_class_methods: bool = False

    # `__init__` is inlined only for classes with inline values, and only with exact arguments.
    exact_initializers: bool = True
    # CALL_ALLOC_AND_ENTER_INIT misses near the recursion limit.
    initializers_check_depth: bool = False
    # CALL_LIST_APPEND takes no subclass of list, and its result may be used.
    appends_to_exact_lists: bool = False
    # CALL_LEN and CALL_ISINSTANCE need a plain call, with no `self`.
    plain_builtin_calls: bool = False

    # Integer arithmetic and truth are specialized only for one-digit values and results.
    compact_arithmetic: bool = False
    # A list may be indexed from the end.
    negative_list_index: bool = False
    # Subscripts and membership take any dict that does not override them.
    dict_subclasses: bool = False
    # BINARY_OP_EXTEND also joins and repeats sequences, and merges dicts.
    extends_sequences: bool = False
