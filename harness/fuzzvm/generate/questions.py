"""Asks what an optimizer may have come to believe about the values that a step has touched.

A wrong belief does no harm until something is folded on the strength of it.
"""

from contextlib import suppress
from itertools import groupby

from fuzzvm.generate import reflection
from fuzzvm.generate.draft import Draft
from fuzzvm.generate.inputs import related, spelt
from fuzzvm.generate.inspection import CONTAINERS, PLAIN, builtin_type, is_builtin
from fuzzvm.generate.operations import (
    QUESTIONS,
    Operation,
    compact,
)
from fuzzvm.generate.sandbox import Failed, Unfit
from fuzzvm.generate.tree import (
    LOG,
    Node,
    node,
)

_GUARDING = {id(int): "x + x", id(float): "x + x", id(str): "x + x", id(bool): "not x"}
_TRUTH = "question:truth/not_x"
_FAMILIES = [[*group] for _, group in groupby(QUESTIONS, key=lambda each: each.family)]


def prime(draft: Draft, subjects: list[Node]) -> None:
    """Let the optimizer learn the types of an operation's operands before it comes."""
    if made := [asked for each in subjects for asked in _guarding(draft, each)]:
        draft.round.append(node("(...,)", *made))


def _guarding(draft: Draft, subject: Node) -> list[Node]:
    """An operation that guards its type, unless the optimizer believes that it knows it."""
    form = _GUARDING.get(id(type(draft.value(subject))), "x.__class__")
    try:
        draft.sandbox.value(asked := node(form, subject, tag=f"question:guard/{compact(form)}"))
    except Failed:
        return []
    return [asked]


def ask(draft: Draft, subjects: list[Node], *results: Node, closely: bool = False) -> None:
    """Log these results, and the answers to some questions about the subjects.

    `closely` asks more about the results' type and truth, and less about the rest.
    """
    rng, asked = draft.rng, [*results]
    if draft.chance(0.4):  # so that one answer can bear on the next
        subjects = [rng.choice(subjects)]
    questions = [QUESTIONS.draw(rng) for _ in range(rng.randint(0, 1 if closely else 4))]
    if results and draft.chance(0.05 if closely else 0.15):  # all that can be believed of one value
        subjects, questions = [*results], rng.sample([*map(rng.choice, _FAMILIES)], len(_FAMILIES))
    # A guard that contradicts a belief ends the trace, and so hides what was folded before it.
    for result in results if draft.chance(0.75 if closely else 0.5) else ():
        with suppress(Unfit):
            asked += _guarding(draft, result)
    if closely:
        asked += [node("not x", each, tag=_TRUTH) for each in results if _is_plain(draft, each)]
    for question in questions:
        with suppress(Failed, Unfit):
            asked.append(_question(draft, question, rng.choice(subjects)))
    if draft.chance(0.2 if closely else 0.35):
        asked.append(_is_as_now(draft, rng.choice(subjects)))
    subject = rng.choice(subjects)
    if not is_builtin(type(draft.value(subject))) and draft.chance(0.4):
        form = rng.choice(("isinstance(x, y)", "isinstance(x, y)", "type(x) is y"))
        cls = related(draft, subject, type) or Node("int")
        asked.append(node(form, subject, cls, tag=f"question:class/{compact(form)}"))
    if len(draft.round) > 1 and draft.round[-2].form == LOG and draft.chance(0.3):
        asked[:0] = draft.round.pop(-2).operands  # so that nothing comes between two steps
    if asked:
        draft.round.append(node(LOG, *{each[:2]: each for each in asked}.values()))


def _is_plain(draft: Draft, subject: Node) -> bool:
    return is_builtin(cls := type(draft.value(subject))) and (cls in PLAIN or cls in CONTAINERS)


def _question(draft: Draft, question: Operation, subject: Node) -> Node:
    if not reflection.partners(question.form, builtin_type(draft.value(subject))):
        raise Unfit
    made = node(question.form, subject, tag=question.tag_as("question"))
    draft.sandbox.value(made)
    return _is_as_now(draft, made) if draft.chance(0.35) else made


def _is_as_now(draft: Draft, subject: Node) -> Node:
    """Test its truth, or compare it with a literal for the value that it has now."""
    value = draft.sandbox.value(subject)
    if type(value) is bool:
        return node("not x", subject, tag=_TRUTH)
    if not any(type(value) is cls for cls in (int, float, str)):
        return subject
    # An optimizer that folds no comparison may still fold arithmetic and a test of truth.
    form = "not x - y" if type(value) is not str and draft.chance(0.4) else "x == y"
    return node(form, subject, spelt(value), tag="question:value")
