"""Changes that are aimed at one thing that a warm program assumes.

The vocabulary `change` knows the few objects that every scenario has. An aim can be any object
that the VM's executors rest on, or that a seed script defines.
"""

from dataclasses import dataclass
from typing import Self

from fuzzvm.generate.vocabulary import Entry, Vocabulary, entry, words

SLOT = "change#1"
_PREFIX = "aimed"
_SORTS = "class", "instance", "function", "wrapper", "entry"
_SUBJECT, _KEY = "\0", "\1"
_ANSWER = "lambda *args, **options: 41"


@dataclass(frozen=True)
class Aim:
    sort: str
    """One of `_SORTS`. An `entry` is that of a dict."""
    subject: str
    """An expression over the program's globals, without spaces."""
    key: str = ""
    """The attribute or the key that is looked up, if any."""

    @property
    def name(self) -> str:
        """What stands in a scenario's choices, in place of the name of a change."""
        return " ".join([_PREFIX, self.sort, self.subject, self.key])

    @classmethod
    def named(cls, name: str) -> Self | None:
        """None for the name of another change, or of an aim that no template can break."""
        prefix, *fields = name.split(" ")
        fits = prefix == _PREFIX and len(fields) == 3 and fields[0] in _SORTS and "$" not in name
        return cls(*fields) if fits else None

    def as_change(self) -> Entry:
        # `aimed` bars code that runs when tiers may differ: the aim could be what it needs.
        gives = f"aimed aim.{self.sort}" + " aim.key" * bool(self.key)
        return entry(self.name, "$breach", gives=gives, aim=_SUBJECT, aim_key=_KEY)

    def fill(self, code: str) -> str:
        """Last of all, so that an aim brings in no definition that its scenario cannot make."""
        return code.replace(_SUBJECT, self.subject).replace(_KEY, self.key)


def _breaches(needs: str, **codes: str) -> list[Entry]:
    return [entry(name, code, needs) for name, code in codes.items()]


def _subclass(of: str, members: str) -> str:
    return f'type({of})("Sub", ({of},), {{"__slots__": (), {members}}})'


BREACH = Vocabulary(
    "breach",
    *_breaches(
        "aim.entry",
        entry_rebound='$aim["$aim_key"] = $usurper',
        entry_updated='$aim.update({"$aim_key": $usurper})',
        entry_popped='$aim.pop("$aim_key")',
        entry_moved='$aim["moved"] = $aim.pop("$aim_key"); $aim["$aim_key"] = $usurper',
        entry_merged='$aim.__ior__({"$aim_key": $usurper})',
    ),
    *_breaches(
        "aim.class aim.key",
        member_replaced="$aim.$aim_key = $usurper",
        member_deleted="del $aim.$aim_key",
        base_inserted='$aim.__bases__ = (type("New", $aim.__bases__, {"$aim_key": $usurper}),)',
        metaclass_swapped="$aim.__class__ = "
        + _subclass("type($aim)", f'"$aim_key": property({_ANSWER})'),
    ),
    *_breaches(
        "aim.class",
        hook_added=f"$aim.$intruder = {_ANSWER}",
        hook_disabled="$aim.$intruder = None",
        made_abstract='$aim.__abstractmethods__ = frozenset("a")',
        bases_dropped="$aim.__bases__ = $aim.__bases__[0].__bases__",
    ),
    *_breaches(
        "aim.instance aim.key",
        attribute_set="$aim.$aim_key = $usurper",
        attribute_deleted="del $aim.$aim_key",
        attribute_in_dict='vars($aim)["$aim_key"] = $usurper',
        dict_replaced='$aim.__dict__ = {"$aim_key": $usurper}',
        class_overrides="$aim.__class__ = " + _subclass("type($aim)", '"$aim_key": $usurper'),
    ),
    *_breaches(
        "aim.instance",
        class_intrudes="$aim.__class__ = " + _subclass("type($aim)", f'"$intruder": {_ANSWER}'),
        dict_cleared="vars($aim).clear()",
    ),
    *_breaches(
        "aim.function",
        code_replaced="$aim.__code__ = (lambda $signature).__code__",
        defaults_replaced="$aim.__defaults__ = (41,)",
        defaults_removed="$aim.__defaults__ = $aim.__kwdefaults__ = None",
        keyword_defaults="$aim.__kwdefaults__.update(dict.fromkeys($aim.__kwdefaults__, 41))",
        cell_replaced="$aim.__closure__[0].cell_contents = $usurper",
        cell_emptied="del $aim.__closure__[0].cell_contents",
    ),
    *_breaches("aim.wrapper", reinitialized="$aim.__init__($usurper)"),
)

VOCABULARIES = (
    BREACH,
    words("usurper", _ANSWER, "41", "None", '"usurper"', f"property({_ANSWER})", "int", "len"),
    words(
        "intruder",
        *("__get__", "__set__", "__getattribute__", "__getattr__", "__setattr__", "__call__"),
        *("__bool__", "__len__", "__eq__", "__hash__", "__contains__", "__new__"),
        *("__instancecheck__", "__index__", "__add__", "__radd__"),
    ),
    words("signature", ": 41", "a: 41", "a, b: 41", "*a, **k: 41", "*a, **k: (yield 41)"),
)
