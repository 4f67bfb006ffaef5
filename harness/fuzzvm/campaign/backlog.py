"""Decides which suspects are confirmed, and when.

A suspect arrives reduced, so every tag in it is one whose removal cures it: see `needs`. It is
counted as a hit of a stored cause only if it needs all that the cause has been seen to need. If it
needs something else besides, it gets a second look when there is time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from fuzzvm.campaign.needs import Needs
from fuzzvm.causes import Suspect

# Of the CPU time, for reducing and confirming together. The last suspects bring it up to a third.
SETTLING_SHARE = 0.3
SECOND_LOOK_SHARE = 0.25
MOST_WAITING = 8
"""With more, the search waits."""
_SECOND_LOOKS_KEPT = 200
_ATTEMPTS = 3  # rejections of one signature, after which only every `_RETRY`th suspect is tried
_RETRY = 20
_SPARES = 2  # suspects kept behind each that waits, in case it is rejected


class Backlog:
    def __init__(self, *, generalize: bool) -> None:
        self.hits: Counter[str] = Counter()
        """By the signature of the finding, for the caller to take."""
        self.unconfirmed: Counter[str] = Counter()
        """By blame."""
        self._generalize = generalize
        self._waiting: dict[str, list[Suspect]] = {}  # by provisional signature, as all below
        self._taken: set[str] = set()
        self._uncounted: Counter[str] = Counter()  # those that there was no room to keep
        self._causes: dict[str, str] = {}
        self._rejections: Counter[str] = Counter()
        self._confirmed: defaultdict[str, list[Needs]] = defaultdict(list)  # by cause
        self._common: dict[Needs, str] = {}  # what each cause needs, the most specific first
        self._second_looks: dict[str, tuple[Suspect, str]] = {}  # with the cause that was assumed
        self._looking: dict[str, str] = {}
        self._old: dict[str, Suspect | None] = {}  # None once it is taken

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def has_hang(self) -> bool:
        return any(" hang" in name for name in self._waiting)

    def unfinished(self) -> Iterator[Suspect]:
        """Those that have not been counted in any way."""
        return (suspect for suspects in self._waiting.values() for suspect in suspects)

    def found(self) -> list[Needs]:
        """What programs had better not be made of: it would show nothing new."""
        tried = [*self._causes, *self._rejections, *self._waiting, *self._old]
        exact = [needs for needs in map(Needs.parse, tried) if needs]
        return [*self._common, *(needs for needs in exact if not self._assumed_cause(needs))]

    def seen(self) -> frozenset[str]:
        """Provisional signatures of which a further suspect will most likely only be counted."""
        given_up = [name for name, count in self._rejections.items() if count >= _ATTEMPTS]
        return frozenset([*self._causes, *self._waiting, *given_up])

    def learn(self, provisional: str, cause: str, *, exact: bool = False) -> None:
        if provisional in self._causes:
            return
        self._causes[provisional] = cause
        if (needs := Needs.parse(provisional)) and self._generalize and not exact:
            shared = sorted({needs & each for each in self._confirmed[cause]}, key=_specific_first)
            self._confirmed[cause].append(needs)
            for common in needs.essentials, *shared[:1]:
                is_telling = len(common.details) >= 2 or common.events or common == needs
                if common.tags and is_telling:
                    self._common.setdefault(common, cause)
            self._common = {n: self._common[n] for n in sorted(self._common, key=_specific_first)}

    def _assumed_cause(self, needs: Needs | None) -> str | None:
        return next((c for common, c in self._common.items() if needs and common <= needs), None)

    def add(self, suspect: Suspect) -> None:
        name = suspect.signature
        if name in self._causes:
            self.hits[self._causes[name]] += 1
        elif suspect.is_old:
            if cause := self._assumed_cause(Needs.parse(name)):
                self.hits[cause] += 1
            else:
                self._old.setdefault(name, suspect)
        elif name in self._waiting and len(self._waiting[name]) > _SPARES:
            self._uncounted[name] += 1
        elif name in self._waiting:
            self._waiting[name].append(suspect)
        elif cause := self._assumed_cause(Needs.parse(name)):
            self.hits[cause] += 1
            self._second_looks.setdefault(name, (suspect, cause))
            if len(self._second_looks) > _SECOND_LOOKS_KEPT:
                del self._second_looks[min(self._second_looks, key=self._unexplained)]
        elif self._rejections[name] >= _ATTEMPTS and self._rejections[name] % _RETRY:
            self._reject(suspect)
        else:
            self._waiting[name] = [suspect]

    def _unexplained(self, name: str) -> float:
        """What it needs that no suspect of its assumed cause did. Less, the more those are."""
        needs, (_, cause) = Needs.parse(name), self._second_looks[name]
        confirmed = [each.tags for each in self._confirmed[cause]]
        return len(needs.tags.difference(*confirmed)) / len(confirmed) if needs else 0

    def take(self, share: float, *, searching: bool) -> Suspect | None:
        """The next to confirm. `share` is the part of the CPU time that settling has had."""
        if share <= SETTLING_SHARE or len(self) > MOST_WAITING or not searching:
            for name in sorted(self._waiting.keys() - self._taken, key=self._cost):
                if not self._assumed_cause(Needs.parse(name)):
                    self._taken.add(name)
                    return self._waiting[name][0]
                self._add_again(name, 0)
        if self._second_looks and searching and share <= SECOND_LOOK_SHARE:
            name = max(self._second_looks, key=self._unexplained)
            if self._unexplained(name) and name not in self._looking:
                suspect, self._looking[name] = self._second_looks.pop(name)
                return suspect
        return None

    def take_old(self) -> Suspect | None:
        """One that the baseline gets wrong too, and that no finding explains yet."""
        for suspect in filter(None, self._old.values()):
            self._old[suspect.signature] = None
            if not self._assumed_cause(Needs.parse(suspect.signature)):
                return suspect
        return None

    def _cost(self, name: str) -> tuple[bool, int, str]:
        """A short suspect is confirmed soonest, and explains the most. Each crash costs a fork."""
        return " crash" in name or " hang" in name, len(self._waiting[name][0].source), name

    def settle(self, suspect: Suspect, cause: str | None, *, exact: bool = False) -> None:
        """Record what came of a suspect that was taken: its cause, or None for a rejection.

        An `exact` cause is not assumed for others that need as much.
        """
        name = suspect.signature
        if cause:
            self.learn(name, cause, exact=exact)
            self.hits[cause] += 1
        if suspect.is_old:
            return
        if name in self._looking:
            assumed = self._looking.pop(name)
            self.hits[assumed] -= bool(cause)
            return
        if not cause:
            self._reject(suspect)
        self._taken.discard(name)
        self._add_again(name, 1)

    def _add_again(self, name: str, start: int) -> None:
        suspects = self._waiting.pop(name)
        for suspect in suspects[start:]:
            self.add(suspect)
        if name not in self._waiting and (count := self._uncounted.pop(name, 0)):
            if cause := self._causes.get(name) or self._assumed_cause(Needs.parse(name)):
                self.hits[cause] += count
            else:
                self.unconfirmed[suspects[0].blame] += count

    def _reject(self, suspect: Suspect) -> None:
        self._rejections[suspect.signature] += 1
        self.unconfirmed[suspect.blame] += 1


def _specific_first(needs: Needs) -> tuple[int, str]:
    return -len(needs.tags), needs.signature
