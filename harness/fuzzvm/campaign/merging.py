"""Joins campaign folders. What they have in common counts once, so merging twice does no harm."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fuzzvm.campaign.folder import Snapshot, read_campaign
from fuzzvm.campaign.numbers import Shard
from fuzzvm.campaign.records import Run, Sighting, StoredFinding, Waiting
from fuzzvm.campaign.store import MAX_ALIASES, Store
from fuzzvm.causes.regions import joined_regions
from fuzzvm.inputs.header import lineage

_COPIED = "failed/*.py", "rejected/*.py", "damaged/**/*"


def merge_campaigns(
    folders: Sequence[Path], out: Path, note: Callable[[str], None] = lambda _: None
) -> Snapshot:
    """Add `folders` to what `out` holds, if anything. No other folder is changed."""
    sources = [read_campaign(folder) for folder in folders]
    with Store(out, note) as store:
        sources = [each for each in sources if not each.folder.samefile(out)]
        found = [(finding, source) for source in sources for finding in source.findings]
        for finding, source in sorted(found, key=lambda each: (each[0].found.date, each[0].id)):
            _merge_finding(store, finding, source.folder_of(finding))
        for source in sources:
            for run in source.runs:
                if _is_ahead(run, store):
                    store.runs[run.id] = run
            for damage in source.damage:
                store.keep_damaged(damage, source.folder)
            for path in (path for pattern in _COPIED for path in source.folder.glob(pattern)):
                if path.is_file():
                    store.put_file(out / path.relative_to(source.folder), path.read_bytes())

        everything = [store.before, *sources]
        store.waiting = _still_waiting(everything)
        seeded = [each for each in everything if each.seed is not None]
        store.seed = max(seeded, key=_last_start, default=store.before).seed
        store.shard = Shard()
        store.save()
        return read_campaign(out)


def _is_ahead(run: Run, store: Store) -> bool:
    """Whether the store lacks this run, or has only an earlier state of it."""
    return run.id not in store.runs or run.elapsed > store.runs[run.id].elapsed


def _last_start(snapshot: Snapshot) -> str:
    return max((run.started for run in snapshot.runs), default="")


def _merge_finding(store: Store, theirs: StoredFinding, folder: Path) -> None:
    """The first to arrive keeps its id and files. The reproducers of others become variants."""
    alike = [each for each in store.findings.values() if each.id == theirs.id]
    alike += [each for each in store.findings.values() if each.signatures & theirs.signatures]
    ours = store.findings.get(theirs.signature) or next(iter(alike), None)
    if ours is None:
        paths = [path for path in folder.glob("**/*") if path.is_file()]
        store.add(theirs, {str(path.relative_to(folder)): path.read_bytes() for path in paths})
        return
    for path in (*folder.glob("repro.py"), *sorted(folder.glob("variants/*.py"))):
        store.add_variant(ours.signature, path.read_bytes())
    store.update(
        ours.signature,
        aliases=tuple(dict.fromkeys(ours.aliases + theirs.aliases))[:MAX_ALIASES],
        title=ours.title or theirs.title,
        regions=joined_regions(ours.regions, theirs.regions),
        evidence=ours.evidence or theirs.evidence,
        current_signature=ours.current_signature or theirs.current_signature,
        introduced=theirs.introduced if ours.introduced is None else ours.introduced,
        sightings=_earliest(ours.sightings + theirs.sightings),
        hits_by_run=dict(Counter(ours.hits_by_run) | Counter(theirs.hits_by_run)),
    )


def _earliest(sightings: Sequence[Sighting]) -> tuple[Sighting, ...]:
    """Each target's first sighting, marked as known if any of that target's sightings is."""
    known = {lineage(each.target) for each in sightings if each.known}
    first: dict[str, Sighting] = {}
    for each in sorted(sightings, key=lambda each: each.date):
        target = lineage(each.target)
        first.setdefault(target, replace(each, known=target in known))
    return tuple(first.values())


def _still_waiting(folders: Sequence[Snapshot]) -> tuple[Waiting, ...]:
    """The suspects that no folder has confirmed or rejected.

    A folder has done so if it lacks a suspect, though it has got as far in that suspect's run.
    """
    folders = [f for f in folders if all(d.path.name != "waiting.json" for d in f.damage)]
    progress = [{run.id: run.elapsed for run in folder.runs} for folder in folders]
    keys = [{each.key for each in folder.waiting} for folder in folders]
    kept: dict[object, Waiting] = {}
    for folder, own in zip(folders, progress, strict=True):
        for each in folder.waiting:
            if not any(
                each.run in seen and seen[each.run] >= own.get(each.run, 0) and each.key not in held
                for seen, held in zip(progress, keys, strict=True)
            ):
                kept.setdefault(each.key, each)
    return tuple(kept.values())
