"""Decides which suspects are worth minimizing, and when.

Only minimizing tells a suspect's cause, and it costs as much as searching hundreds of programs. So
suspects are first sorted by their provisional signature, and one of each sort stands for the rest.
"""

from collections import Counter
from collections.abc import Iterator

from fuzzvm.triage import Suspect

_NEW_SHARE = 0.5  # of the CPU time, up to which suspects of a new sort are taken on
_RECHECK_SHARE = 0.2  # and up to which others are, in case a sort holds two causes
_RECHECKS_KEPT = 200
_ATTEMPTS = 3  # suspects of one sort that are tried before only every `_RETRY`th is
_RETRY = 20
_UNDERSTUDIES = 3  # suspects kept for each sort that waits, in case the first is rejected


class Backlog:
    def __init__(self, *, recheck: bool) -> None:
        self.hits: Counter[str] = Counter()
        """By final signature, for the caller to take."""
        self.unconfirmed: Counter[str] = Counter()
        """By blame."""
        self._new: list[Suspect] = []
        self._taken: Counter[str] = Counter()  # the words of the sorts that were
        self._rechecks: list[tuple[int, Suspect]] = []
        self._recheck = recheck
        self._waiting: dict[str, list[Suspect]] = {}  # by sort; the first is being confirmed
        self._uncounted: Counter[str] = Counter()  # by sort: those that there was no room to keep
        self._causes: dict[str, str] = {}  # by sort
        self._seen: Counter[str] = Counter()
        self._rejections: Counter[str] = Counter()

    @property
    def is_behind(self) -> bool:
        return bool(self._new)

    def unfinished(self) -> Iterator[Suspect]:
        """Those that have not been counted in any way."""
        return (suspect for suspects in self._waiting.values() for suspect in suspects)

    def learn(self, sort: str, signature: str) -> None:
        self._causes.setdefault(sort, signature)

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
            self._new.append(suspect)

    def take(self, share: float, *, searching: bool) -> Suspect | None:
        """The next to confirm. `share` is the part of the CPU time that confirming has had."""
        if self._new and (share <= _NEW_SHARE or not searching):
            # The one that is least like those before it is the likeliest to have a new cause.
            suspect = min(self._new, key=self._familiarity)
            self._new.remove(suspect)
            self._taken.update(suspect.signature.split())
            return suspect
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
        if signature:
            self._causes[sort] = signature
            self.hits[signature] += 1 + self._uncounted.pop(sort, 0)
        else:
            self._reject(suspect)
            if len(self._waiting[sort]) == 1:
                self.unconfirmed[suspect.blame] += self._uncounted.pop(sort, 0)
        for other in self._waiting.pop(sort)[1:]:
            self.add(other)

    def _familiarity(self, suspect: Suspect) -> int:
        return sum(self._taken[word] for word in suspect.signature.split())

    def _reject(self, suspect: Suspect) -> None:
        self._rejections[suspect.signature] += 1
        self.unconfirmed[suspect.blame] += 1
