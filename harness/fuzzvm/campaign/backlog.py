"""Decides which suspects are worth minimizing, and when.

Only minimizing tells a suspect's cause, and it costs as much as searching hundreds of programs. So
suspects are first sorted by their provisional signature, and one of each sort stands for the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from fuzzvm.campaign.likeness import Family
from fuzzvm.causes import Suspect

# Of the CPU time. A new sort is taken on up to a share between these, the more the stranger it is.
_FAMILIAR_SHARE, _STRANGE_SHARE = 0.15, 0.6
_FARTHEST = 3.0  # from a known cause; a distance of 1 earns the whole share
_RECHECK_SHARE = 0.12  # for the other suspects of a sort, in case it holds two causes
_RECHECKS_KEPT = 200
_ATTEMPTS = 3  # suspects of one sort that are tried before only every `_RETRY`th is
_RETRY = 20
_UNDERSTUDIES = 3  # suspects kept for each sort that waits, in case the first is rejected
_SORTS_KEPT = 2000  # that wait, since they can come faster than they are minimized


class Backlog:
    def __init__(self, *, recheck: bool) -> None:
        self.hits: Counter[str] = Counter()
        """By final signature, for the caller to take."""
        self.unconfirmed: Counter[str] = Counter()
        """By blame."""
        self._new: dict[str, float] = {}  # by sort, its distance from the nearest family
        self._families: defaultdict[str | None, Family] = defaultdict(Family)  # None: the rejected
        self._rechecks: list[tuple[int, Suspect]] = []
        self._recheck = recheck
        self._waiting: dict[str, list[Suspect]] = {}  # by sort; the first is being confirmed
        self._uncounted: Counter[str] = Counter()  # by sort: those that there was no room to keep
        self._causes: dict[str, str] = {}  # by sort
        self._seen: Counter[str] = Counter()
        self._rejections: Counter[str] = Counter()

    @property
    def is_behind(self) -> bool:
        return any(distance >= 1 for distance in self._new.values())

    def unfinished(self) -> Iterator[Suspect]:
        """Those that have not been counted in any way."""
        return (suspect for suspects in self._waiting.values() for suspect in suspects)

    def learn(self, sort: str, signature: str) -> None:
        self._join(sort, self._causes.setdefault(sort, signature))

    def add(self, suspect: Suspect) -> None:
        sort = suspect.signature
        rejections = self._rejections[sort]
        if sort in self._causes:
            self.hits[self._causes[sort]] += 1
            self._seen[sort] += 1
            if self._recheck and self._causes[sort] != sort:
                self._rechecks.append((self._seen[sort], suspect))
                self._rechecks.sort(key=lambda each: each[0])  # rare sorts first
                del self._rechecks[_RECHECKS_KEPT:]
        elif len(self._waiting.get(sort, ())) > _UNDERSTUDIES:
            self._uncounted[sort] += 1
        elif sort in self._waiting:
            self._waiting[sort].append(suspect)
        elif rejections >= _ATTEMPTS and rejections % _RETRY:
            self._reject(suspect)
        else:
            self._waiting[sort] = [suspect]
            distances = [family.distance(sort) for family in self._families.values()]
            self._new[sort] = min([*distances, _FARTHEST])
            if len(self._new) > _SORTS_KEPT:
                self._give_up(min(self._new, key=self._new.__getitem__))

    def take(self, share: float, *, searching: bool) -> Suspect | None:
        """The next to confirm. `share` is the part of the CPU time that confirming has had."""
        if self._new:
            # The one that is least like those before it is the likeliest to have a new cause.
            sort = max(self._new, key=self._new.__getitem__)
            earned = (_STRANGE_SHARE - _FAMILIAR_SHARE) * min(self._new[sort], 1) ** 2
            if share <= _FAMILIAR_SHARE + earned or not searching:
                del self._new[sort]
                return self._waiting[sort][0]
        if self._rechecks and searching and share <= _RECHECK_SHARE:
            return self._rechecks.pop(0)[1]
        return None

    def settle(self, suspect: Suspect, signature: str | None) -> None:
        """Record what came of a suspect that was taken: its cause, or None for a rejection."""
        sort = suspect.signature
        if sort not in self._waiting:  # a recheck, which has been counted with its sort
            if signature:
                self.hits[self._causes[sort]] -= 1
                self.hits[signature] += 1
            return
        self._join(sort, signature)
        if signature:
            self._causes[sort] = signature
            self.hits[signature] += 1 + self._uncounted.pop(sort, 0)
        else:
            self._reject(suspect)
            if len(self._waiting[sort]) == 1:
                self.unconfirmed[suspect.blame] += self._uncounted.pop(sort, 0)
        for other in self._waiting.pop(sort)[1:]:
            self.add(other)

    def _give_up(self, sort: str) -> None:
        del self._new[sort]
        suspects = self._waiting.pop(sort)
        self.unconfirmed[suspects[0].blame] += len(suspects) + self._uncounted.pop(sort, 0)

    def _join(self, sort: str, signature: str | None) -> None:
        if sort == signature:  # it names its own cause, as a deopt signal does: those like it too
            return
        family = self._families[signature]
        family.add(sort)
        self._new = {each: min(far, family.distance(each)) for each, far in self._new.items()}

    def _reject(self, suspect: Suspect) -> None:
        self._rejections[suspect.signature] += 1
        self.unconfirmed[suspect.blame] += 1
