"""What promoted constants rest on, and who must hear when it changes."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Protocol

from ..faults import trips
from ..host.slots import IMMUTABLE_TYPE, flags_of, is_class, mro_of, name_of
from ..host.watchers import Watcher, can_watch
from .tally import tally

# What has changed under an executor this often is not promoted again.
_UNSTABLE_AFTER = 2


@dataclass(frozen=True, slots=True, eq=False)
class Assumption:
    """That an entry of a dict stays as it is, or with no key, that a class and its bases do."""

    subject: Any
    key: str | None = None

    def watched(self) -> list[Any]:
        if self.key is not None:
            return [self.subject]
        # Each base by itself: a class with a custom mro() does not hear of changes to the others.
        # And the metaclass, since a class that gets one with its bases is not even heard itself.
        classes = *(mro_of(self.subject) or ()), *(mro_of(type(self.subject)) or ())
        return [each for each in classes if not flags_of(each) & IMMUTABLE_TYPE]


class Dependent(Protocol):
    valid: bool

    def invalidate(self, lost: str) -> None: ...


class Dependencies:
    """The assumptions in force in this process."""

    def __init__(self) -> None:
        self._watcher = Watcher(self._dict_changed, self._class_changed)
        # By id: the subject, and its dependents by key.
        self._watched: dict[int, tuple[Any, dict[str | None, list[Dependent]]]] = {}
        self._changes: defaultdict[tuple[int, str | None], int] = tally()

    def allows(self, assumption: Assumption) -> bool:
        for subject in assumption.watched():
            if self._changes[id(subject), assumption.key] >= _UNSTABLE_AFTER:
                return False
            if assumption.key is None and not can_watch(subject):
                return not trips("precondition.class_can_be_watched")
        return True

    def add(self, assumption: Assumption, dependent: Dependent) -> None:
        for subject in assumption.watched():
            self._watcher.watch(subject)
            _, dependents = self._watched.setdefault(id(subject), (subject, {}))
            others = [each for each in dependents.get(assumption.key, ()) if each.valid]
            dependents[assumption.key] = [*others, dependent]

    def clear(self) -> None:
        for subject, _ in self._watched.values():
            self._watcher.unwatch(subject)
        self._watched = {}

    def forget_changes(self) -> None:
        self._changes.clear()

    def _dict_changed(self, address: int, key: str | None) -> None:
        check = "invalidation.dict_changed" if key is None else "invalidation.entry_changed"
        self._changed(check, address, key)

    def _class_changed(self, address: int) -> None:
        self._changed("invalidation.class_changed", address, None)

    def _changed(self, check: str, address: int, key: str | None) -> None:
        subject, dependents = self._watched.get(address, (None, {}))
        for changed in list(dependents) if key is None else [key] if key in dependents else []:
            self._changes[address, changed] += 1
            lost = f"class {name_of(subject)}" if is_class(subject) else f"the value of {changed}"
            for dependent in dependents.pop(changed):
                if dependent.valid and trips(check):
                    dependent.invalidate(lost)


DEPENDENCIES = Dependencies()
