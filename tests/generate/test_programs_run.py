"""Generated programs on real interpreters: that they behave, and that they find bugs."""

import random

import pytest

from fuzzvm.compare import suspicion
from fuzzvm.generate import Generator
from fuzzvm.targets.engines import COLD, EAGER_JIT, WARM
from fuzzvm.worker.protocol import Ending, Limits, Program

GENERATOR = Generator()
# Before 3.13 a replaced class attribute can be read after it is freed, even unspecialized.
WITHOUT_RELEASES = Generator({"timing:while_releasing": 0, "timing:while_releasing_member": 0})


def run(runner, engines, count, warmup=64, generator=GENERATOR, **keep):
    """Yield the source and the outcomes of each of `count` scenarios with these entries."""
    slots = {f"{vocabulary}#1": name for vocabulary, name in keep.items()}
    for start in range(0, count, 50):
        sources = [
            generator.generate(random.Random(seed), runner.target.series, slots).source
            for seed in range(start, start + 50)
        ]
        programs = [Program(source, warmup) for source in sources]
        yield from zip(sources, runner.run_batch(engines, programs, Limits(seconds=5)), strict=True)


@pytest.mark.parametrize(
    ("release", "count", "warmup"),
    [
        *((release, 600, 64) for release in ("3.11.17", "3.12.15", "3.13.16", "3.14.8", "3.15.1")),
        ("3.15.1", 300, 0),
        ("3.15.1", 100, 20_000),
    ],
)
def test_programs_end_quietly_after_their_last_probe(runner_for, release, count, warmup):
    runner = runner_for(release)
    generator = GENERATOR if runner.target.series >= (3, 13) else WITHOUT_RELEASES
    for source, outcomes in run(runner, [COLD], count, warmup, generator):
        outcome = outcomes[COLD]
        assert (outcome.ending, outcome.exception) == (Ending.FINISHED, None), source
        assert outcome.observations, source
        assert outcome.stdout + outcome.stderr == b"", source


def test_programs_observe_the_same_in_another_process(runner_for):
    """Addresses and collector timing differ between the runs, and must not show."""
    runner = runner_for("3.15.1")
    first = list(run(runner, [COLD], 600))
    runner.close()
    for (source, one), (_, other) in zip(first, run(runner, [COLD], 600), strict=True):
        assert suspicion({COLD: one[COLD], WARM: other[COLD]}) is None, source


# Each case fixes only the kind of scenario. The generator has to come up with the rest.
@pytest.mark.parametrize(
    ("release", "reference", "suspect", "keep"),
    [
        ("3.15.1", COLD, WARM, {"operation": "load_attr", "body": "raises"}),
        ("3.14.8", COLD, WARM, {"operation": "call_keyword", "body": "recurses"}),
        ("3.15.1", COLD, WARM, {"operation": "grow", "timing": "between"}),
        ("3.15.1", WARM, EAGER_JIT, {"operation": "parade_arithmetic", "guard": "equal"}),
        ("3.15.1", WARM, EAGER_JIT, {"object": "instance", "change": "class_swapped"}),
        ("3.14.8", WARM, EAGER_JIT, {"operation": "load_attr", "x_source": "global"}),
        ("3.13.16", WARM, EAGER_JIT, {"x_source": "global", "timing": "triggered"}),
    ],
)
def test_a_kind_of_scenario_finds_its_bugs(runner_for, release, reference, suspect, keep):
    assert any(
        suspicion({COLD: outcomes[reference], WARM: outcomes[suspect]})
        for _, outcomes in run(runner_for(release), [reference, suspect], 2000, **keep)
    )
