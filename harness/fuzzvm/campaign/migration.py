"""Brings the findings that an earlier release has stored up to date, as a run starts."""

from fuzzvm.campaign.recorder import Recorder
from fuzzvm.causes import Finding, Suspect, confirm
from fuzzvm.compare import Blame, Kind
from fuzzvm.targets import Runner


def add_missing_evidence(recorder: Recorder) -> None:
    """Put the findings of earlier releases through the experiments, to give them today's names.

    Each keeps its id and the signature that it is stored under.
    """
    plan, store = recorder.plan, recorder.store
    with Runner(plan.abilities) as runner:
        for each in recorder.confirmed() if plan.minimize else ():
            path = store.before.folder_of(each) / "program.py"
            is_current = each.evidence is not None and each.evidence.program is not None
            if is_current or not each.minimized or each.kind == Kind.DEOPT or not path.exists():
                continue
            source = path.read_text("utf-8")
            suspect = Suspect(
                each.seed, each.index, source, each.tags, Blame(each.blame), each.signature
            )
            found = confirm(runner, suspect, plan.engines, plan.limits)
            if isinstance(found, Finding) and found.minimized:
                cause = found.cause
                store.update(
                    each.signature, evidence=cause.evidence, current_signature=cause.signature
                )
