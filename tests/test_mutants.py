"""The parts of scripts/score and cpython-mutants that need no CPython source. The C is made up."""

import ast
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from fuzzvm.generate.case import Case

sys.path.insert(0, str(Path(__file__).parent.parent / "scripts"))

from mutants import attribution, building, guards, regressions, replay, rules, witnesses
from mutants.attribution import Attribution, Causes
from mutants.campaigns import Announced
from mutants.catalogue import Build, Mutant, MutantsError
from mutants.engines import Kept
from scoring import hits, review

CASES = """\
    case _PEEL: {
        if (green(fruit)) {
            JUMP_TO_JUMP_TARGET();
        }
        #if defined(__EMSCRIPTEN__)
        if (late) {
            JUMP_TO_JUMP_TARGET();
        }
        #endif
        if (empty(bowl)) {
            wash(bowl);
            if (1) {
                JUMP_TO_JUMP_TARGET();
            }
        }
        break;
    }"""


def kept(index):
    return Kept(Case((), ()), float(index))


def test_a_tier_1_guard_is_dropped_whole():
    lines = ["TARGET(PEEL) {", "    DEOPT_IF(soft(a, b) || green, FRUIT);", "}"]
    (mutant,) = guards.drop_guards(lines, "t1", 7)
    assert mutant.name == "t1/PEEL/1"
    assert lines[1] == "    DEOPT_IF((soft(a, b) || green) && !MUTANT(7), FRUIT);"


def test_a_tier_2_guard_is_the_condition_that_decides():
    lines = CASES.split("\n")
    mutants = guards.drop_guards(lines, "t2", 0)
    assert [bool(each.harmless) for each in mutants] == [False, True, False]
    assert lines[9].strip() == "if ((empty(bowl)) && !MUTANT(2)) {"
    assert lines[11].strip() == "if (1) {"


def test_a_slow_mutant_fails_the_first_guard_that_both_tiers_have():
    tier_1 = ["TARGET(PEEL) {", "    DEOPT_IF(soft, FRUIT);", "    DEOPT_IF(old, FRUIT);", "}"]
    tier_2 = [*CASES.split("\n"), *CASES.replace("_PEEL", "_ONLY_HERE").split("\n")]
    files = dict(zip(guards.FILES.values(), (tier_1, tier_2), strict=True))
    mutants = guards.fail_guards(files, 5)
    assert [each.name for each in mutants] == ["slow/miss/PEEL", "slow/exit/_PEEL"]
    assert [line.strip() for line in tier_1 + tier_2 if "MUTANT" in line] == [
        "DEOPT_IF((soft) || MUTANT(5), FRUIT);",
        "if ((green(fruit)) || MUTANT(6)) {",
    ]


def test_a_mistake_is_planted_by_name():
    pristine = CASES.split("\n")
    lines = list(pristine)
    fields = {"kind": "", "description": "", "loop": "", "values": "", "file": "fruit.c"}
    rules.plant(lines, pristine, rules.Mistake("opt/a", place="_PEEL", at="wash", **fields), 3)
    assert lines[10].strip() == "if (!((1) && MUTANT(3))) wash(bowl);"
    with pytest.raises(MutantsError, match="dry"):
        rules.plant(lines, pristine, rules.Mistake("opt/b", place="_PEEL", at="dry", **fields), 4)


def test_a_regression_is_planted_after_its_landmark_and_spares_no_module():
    pristine = CASES.split("\n")
    lines = list(pristine)
    patch = regressions.Regression("reg/a", "", "", "", "bowl", "if (1)", "if (!ON)", "")
    regressions.plant(lines, pristine, patch, 3)
    assert lines[11].strip() == "if (!MUTANT_ANYWHERE(3)) {"
    with pytest.raises(MutantsError, match="reg/a"):
        regressions.plant(lines, pristine, replace(patch, old="green"), 4)


def test_a_third_is_held_back_and_each_has_a_witness():
    mistakes = rules.load()
    families = Counter(each.mutant.family for each in mistakes)
    assert families["opt"] == 2 * families["held"] >= 28
    assert all(ast.parse(witnesses.program(each)).body for each in mistakes)
    assert not any(each.mutant.description for each in mistakes if each.mutant.family == "held")


def test_held_back_mutants_are_chosen_only_on_request():
    build = Build(Path(), (Mutant("opt/a"), Mutant("held/01")))
    assert [each.name for each in build.choose(["*"], held_back=False)] == ["opt/a"]
    assert len(build.choose([], held_back=True)) == 2
    with pytest.raises(MutantsError, match="--held-back"):
        build.choose(["held/01"], held_back=False)


def test_a_build_does_not_overwrite_another_folder(tmp_path):
    (tmp_path / "source/Include").mkdir(parents=True)
    (tmp_path / "source/Include/patchlevel.h").write_text('#define PY_VERSION "3.13.15"')
    with pytest.raises(MutantsError, match="neither empty"):
        building.build(tmp_path / "source", tmp_path, 1)


class Scripted:
    """Engines that differ on some programs in a batch, and on some alone."""

    def __init__(self, in_batch, alone):
        self.in_batch, self.alone = in_batch, alone

    def suspects(self, pair, programs):
        return [each for each in programs if each.seconds in self.in_batch]

    def differ(self, pair, program):
        return program.seconds in self.alone


def test_a_hit_must_repeat_alone_and_need_the_mutant():
    tally = replay.Tally(Mutant("opt/a"))
    on, off = Scripted({1, 4, 6, 8}, {4, 6, 8}), Scripted({4}, {4})
    replay.try_in_turn(tally, [*map(kept, range(30))], on, off)
    assert (tally.hit, tally.tried) == (kept(6), 7)


def test_only_a_stated_reason_leaves_the_denominator():
    mutants = [
        Mutant("t1/A/1"),
        Mutant("t1/A/2", harmless="wrongly said"),
        Mutant("t1/A/3", harmless="not compiled"),
        Mutant("t1/A/4"),
    ]
    figures = hits.summarize(mutants, {"t1/A/1": 1, "t1/A/2": 200})
    assert figures["Dropped guards: hit"] == "2 of 3 (67%)"
    assert figures["Dropped guards: hit in the first minute"] == "1 of 3 (33%)"


def test_marking_one_guard_changes_the_sample_by_one():
    mutants = [Mutant(f"t1/A/{number}") for number in range(200)]
    before = hits.sample(mutants)
    marked = [replace(each, harmless="why") if each == before[0] else each for each in mutants]
    after = hits.sample(reversed(marked))
    assert len(after) == len(before) < len(mutants)
    assert set(before) - set(after) == {before[0]}


@pytest.mark.parametrize(
    ("fails", "expected", "mixed"),
    [
        (lambda on: "b" in on, Causes(frozenset("b")), False),
        (lambda on: "a" in on or "c" in on, Causes(frozenset("ac")), True),
        (lambda on: "a" in on and "c" in on, Causes(together=frozenset("ac")), True),
        (lambda on: True, Causes(stock=True), False),
        (lambda on: False, Causes(), False),
    ],
)
def test_causes(fails, expected, mixed):
    found = attribution.causes(fails, ["a", "b", "c"])
    assert (found, found.mixed) == (expected, mixed)


def test_a_mistake_is_reported_only_by_a_finding_that_it_causes_alone():
    causes = [Causes(frozenset("a")), Causes(frozenset("a")), Causes(together=frozenset("bc"))]
    findings = [Attribution(each, each.mixed) for each in causes]
    figures, details = review.summarize("abc", [20, 10, 5], findings)
    assert figures["Mistakes reported"] == "1 of 3 (33%)"
    assert figures["Findings for each reported mistake"] == "2.00"
    assert figures["  that mix several causes"] == "1"
    assert details == {"a": "after 10 s, findings: 2", "b": "not reported", "c": "not reported"}


def test_a_deopt_finding_or_an_old_one_reports_no_mistake():
    kinds = [("crash", True), ("deopt", True), ("crash", False)]
    findings = [Announced({"kind": kind, "introduced": new}, 0) for kind, new in kinds]
    assert [each.fails_review for each in findings] == [True, False, False]
