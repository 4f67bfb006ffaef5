"""How often each entry is chosen among those that fit. An entry not named here weighs 1."""

# fmt: off
_SOURCES: dict[str, float] = {
    "argument": 8, "global": 8, "constant": 4, "closure": 4, "new": 2, "builtin": 5,
    "class_attribute": 1.5, "module_attribute": 1.5, "maybe_unbound": 1, "frame_local": 0.7,
    "default": 0.6, "dict_item": 0.6, "list_item": 0.4, "instance_attribute": 0.6,
    "real_builtin": 0.2, "every_other": 16,
}
_TWINS: dict[str, float] = {
    "same_sort": 4, "stranger": 2, "negated": 3, "other_class": 3, "other_function": 3,
    "equal_float": 3.9, "equal_number": 3,
}
_REBINDINGS: dict[str, float] = {
    "local": 9, "shared": 6, "in_frame": 12, "global": 4, "unbound": 5, "other_closure": 3,
    "shadowed": 2, "other_globals": 0.6, "mapping_globals": 0.3, "cloned_function": 0.4,
    "global_deleted": 0.5, "lookalike_name": 0.5, "lazy": 0.5, "lazy_builtin": 0.5,
    "computed_by_module": 5, "globals_update": 0.5,
}
_PROPER = "int", "small", "index", "float", "bool", "none", "str", "type"

# By the number of fast paths that each reaches.
_PARADES: dict[str, float] = {
    "arithmetic": 11, "discard": 1, "negate": 0.8, "none": 0.5, "concatenate": 1.5, "extend": 1.2,
    "append": 1.2, "compare": 4, "equal": 2.5, "truth": 3, "contains": 1.2, "subscript": 9,
    "store_item": 1.5, "unpack": 1.8, "unpack_three": 1, "iterate": 2.5, "delegate": 1.2,
    "send": 0.7, "async_for": 0.5, "call": 9, "call_two": 5, "call_keyword": 2, "call_star": 1.2,
    "call_bare": 1.8, "append_item": 0.7, "inherited_method": 0.8, "join": 0.6,
    "unbound_method": 0.6, "super": 1, "load_attr": 9, "store_attr": 4, "method": 6,
    "getitem": 2, "operator": 1.2, "call_function": 1,
}

_TABLE: dict[str, dict[str, float]] = {
    "operation": {
        "load_attr": 22, "store_attr": 6, "method": 5, "method_arg": 4,
        "call": 5, "call_arg": 6, "call_keyword": 3, "call_star": 2, "call_two": 2,
        "formula": 5, "add": 3, "multiply": 1.5, "branch": 3, "contains": 4, "match": 1.5,
        "subscript": 7, "getitem": 2, "store_item": 2, "iterate": 2, "next": 2,
        "len": 2, "isinstance": 2, "append": 3, "concatenate": 2, "append_new": 1.5, "syntax": 3,
        "make_class": 0.1, "import_from": 0.3, "template": 0.3, "except": 0.5, "except_star": 0.2,
        "async_for": 0.6, "async_for_any": 0.3, "await": 0.6, "throw": 0.5,
        "super_attr": 2.5, "super_call": 2, "super_in_method": 2,
        "load_own": 5, "store_own": 5, "recurse": 3,
        "other_super": 1.5, "function_attr": 0.6, "odd_name": 0.6,
        "add_objects": 2, "grow": 3, "release_order": 0.8,
        **{f"parade_{name}": weight for name, weight in _PARADES.items()},
    },
    "object": {
        "value": 8, "instance": 6, "class": 2, "metaclass_instance": 0.5, "module": 0.8,
        "constructor": 7, "function": 8, "method": 5,
    },
    "layout": {"plain": 6, "slots": 2.5, "builtin": 1.5, "exception": 1.8, "namespace": 0.3},
    "metaclass": {"none": 3.5, "custom": 1.5, "value": 0.4, "method": 0.3, "getattr": 0.3},
    "home": {"own": 5, "base": 2, "distant_base": 0.5, "mixin": 0.5, "custom_mro": 2},
    "member": {
        "function": 7, "value": 7, "own_value": 6, "slot": 12, "inherited": 3, "undefined": 8,
        "property": 4, "getattribute": 1.5, "property_subclass": 0.5, "classmethod": 0.6,
        "staticmethod": 0.6, "bound": 0.4, "computed": 0.3, "builtin": 0.3, "missing": 0.3,
        "borrowed_method": 0.7,
    },
    "own": {"none": 4, "member": 2, "member_in_own_dict": 1.8, "assigned_in_own_dict": 1.5},
    "many": {"40": 100, "300": 30, "66000": 1},
    "payload": {
        "int": 2, "token": 4, "own_instance": 4, "small": 0.3, "index": 0.3, "iterator": 12,
        "str_subclass": 4, "int_subclass": 3, "float_subclass": 3,
        **{f"proper_{sort}": 6 for sort in _PROPER},
    },
    "shape": {"exact": 10, "default": 2, "positional_only": 0.5, "one_too_many": 0.2},
    "body": {
        "constant": 4, "global": 3, "default": 6, "initializes": 6, "generates": 4,
        "declines": 0.4, "self": 0.5, "raises": 1.8, "reads_exception": 0.3,
        "inspects_caller": 0.5, "recurses": 0.35, "defers": 12,
    },
    "maker": {"separate": 5, "two_namespaces": 2, "two_builtins": 2, "foreign_builtin": 4},
    "sorts_contains": {"dict,key": 3},
    "variety": {"one_change": 20},
    **{f"{o}_edges": {"type": 0.01} for o in "xy"},
    "host": {"module": 12, "factory": 4, "private_factory": 0.4},
    "x_source": _SOURCES,
    "y_source": _SOURCES | {"constant": 10},
    "x_binding": {"local": 1.5},
    "x_twin": _TWINS,
    "y_twin": _TWINS,
    "int": {"0": 2, "1": 2},
    "float": {"0.0": 3},
    "index": {"0": 3, "1": 3, "3": 0.5, "-3": 0.5},
    "list": {"[]": 0.5, "[1]": 0.5},
    "tuple": {"()": 0.5, "(1,)": 0.5},
    "arith": {"+": 3, "-": 2, "*": 3},
    "leaf": {"$x": 2, "$y": 2},
    "guard": {"none": 22, "equal": 8, "equal_y": 3, "truth": 2, "alternate": 0.4, "rare": 0.7},
    "use": {
        "none": 14, "type": 2, "operand_folded": 4, "operand_text": 5, "field": 6, "text": 0.5,
        "operand_method": 10,
        **{f"narrowed_{o}_text": 13 for o in "xy"}, **{f"narrowed_{o}_value": 6 for o in "xy"},
    },
    "echo": {"again": 12, "method": 4},
    "control": {
        "range": 25, "while": 4, "callee": 5, "class_body": 0.5, "handling": 0.5,
        # Before 3.15, these seldom build an executor.
        "generator": 0.4, "yielding_to_native": 0.5, "delegating": 0.7, "asynchronous": 0.5,
        "native_caller": 0.4,
    },
    "handler": {"except": 30},
    "size": {"small": 150, "long_body": 0.6, "many_locals": 0.5, "many_names": 0.7},
    "change": {
        **{f"{o}_{name}": weight for o in "xy" for name, weight in _REBINDINGS.items()},
        "none": 0.5, "traced": 0.04, "profiled": 0.03,
        "builtin_shadowed": 8, "builtin_replaced": 30, "builtin_deleted": 3,
        "foreign_global": 8, "foreign_builtin": 8, "callee_builtin_shadowed": 5,
        "metaclass_member": 2, "metaclass_descriptor_gains_set": 8,
        "bare_class_swapped": 8, "class_swapped": 3,
        "member_replaced": 4, "module_member": 4, "module_class": 3,
        "reflection_added": 50, "allocator_added": 6, "initializer_reshaped": 4,
        "renamed": 0.2, "class_faked": 0.4, "mro_recomputed": 0.5,
        "own_instance_class": 12, "own_instance_gains_get": 4,
        "value_class": 6, "value_gains_get": 3, "value_gains_set": 2, "wrapper_reinitialized": 3,
        "code_replaced": 2, "cell_replaced": 4, "answer_rebound": 3, "function_renamed": 0.2,
        "keyword_default": 3, "keyword_defaults": 3, "defaults_removed": 2,
        "defaults_replaced": 0.7, "defaults_too_many": 0.4, "recursion_deepened": 25,
        "recursion_overflows": 15, "getter_replaced": 20, "shared_key_added": 10,
    },
    "breach": {
        "entry_rebound": 3, "member_replaced": 5, "attribute_set": 2, "class_overrides": 3,
        "code_replaced": 2, "hook_added": 3,
    },
    "usurper": {"lambda *args, **options: 41": 3},
    "disturbance": {
        "dict_materialized": 3, "dict_copied": 3, "versions_exhausted": 0.2, "collected": 0.3,
        "hot_code_copied": 0.3, "versions_running_out": 0.15, "twins_exhausted": 0.1,
    },
    "history": {
        "none": 12, "disturbed": 2.5, "orphaned_member": 1.5, "orphaned_operand": 3,
        "versions_overlap": 0.005, "callee_versions_overlap": 0.2, "worn_out": 1,
        "born_abstract": 2,
    },
    "timing": {
        "between": 7, "before": 1.5, "staged": 2.5, "triggered": 3, "in_member": 1.5,
        "flickering": 0.8, "mid_expression": 5, "while_releasing": 0.6, "while_releasing_member": 3,
    },
    "trigger": {"call": 3, "native_call": 2, "store_local": 4, "consume": 5},
    "probing": {
        "once": 10, "one_long_call": 6, "rewarmed": 0.7, "undone": 2, "starved": 4,
        "subject_starved": 0.4, "changed_early": 2, "changed_midway": 2,
        "starved_while_growing": 60, "twice_warm": 0.5,
    },
    # Each hang that a due collection causes costs a whole time limit.
    "ambience": {"quiet": 70, "collection_always_due": 0.15},
    "observation": {
        "answers": 20, "calls": 60, "subject": 2, "attributes": 4, "function_lifetime": 0.4,
        "subject_lifetime": 0.5,
    },
}
# fmt: on

WEIGHTS = {
    f"{vocabulary}:{name}": weight
    for vocabulary, weights in _TABLE.items()
    for name, weight in weights.items()
}
