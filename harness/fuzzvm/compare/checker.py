"""Checks scripts, each on the target that it or the user asks for."""

from dataclasses import replace
from typing import Self

from fuzzvm.compare.cautions import cautions
from fuzzvm.compare.heat import weighed
from fuzzvm.compare.judge import TYPE_CACHE_SECONDS
from fuzzvm.compare.scripts import NO_SEARCH, USUAL, ScriptJudge
from fuzzvm.compare.verdict import Result, Verdict
from fuzzvm.errors import InputError
from fuzzvm.inputs.choices import Choices, dropped_env
from fuzzvm.inputs.script import Input, require_packages
from fuzzvm.inputs.source import require_syntax
from fuzzvm.targets import Abilities, Runner, Target
from fuzzvm.targets.engines import EAGER_JIT, JIT, STOCK, of_baseline
from fuzzvm.worker.protocol import Ending


class Checker:
    """Keeps its targets' workers running from one script to the next."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self._runners: dict[tuple[Target, bool], Runner] = {}  # and whether under stress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def runner_for(self, given: Input) -> Runner:
        """Return the runner for a script's target. Raise InputError if that cannot compile it."""
        target = self.choices.target_for(given.header)
        key = target, self.choices.stress or given.header.stress
        if key not in self._runners:
            abilities = self.choices.abilities_for(target, given.header)
            self._runners[key] = Runner(under_stress(abilities) if key[1] else abilities)
        # After the proofs, or a build that crashes in these would be taken for a bad script.
        require_syntax(target, given.name, given.source)
        require_packages(given.include, target, given.path.resolve().parent)
        return self._runners[key]

    def check(
        self, given: Input, *, type_cache: bool = True, weigh: bool = True, search: bool = False
    ) -> tuple[Target, Result]:
        """Return the target and the verdict on a script.

        `type_cache` adds a run on `uncached`. `weigh` adds runs that tell how much got optimized,
        and whether an agreement means anything. It and `search` each add runs that take other
        courses of the script.
        """
        runner, limits = self.runner_for(given), self.choices.limits_for(given.header)
        wanted = self.choices.engines
        engines = runner.abilities.to_compare(wanted)
        effort = USUAL.unless_told(given.header) if weigh or search else NO_SEARCH
        hurries_vm = not (wanted or self.choices.timeout or given.header.timeout)
        seconds = TYPE_CACHE_SECONDS * type_cache
        judge = ScriptJudge(runner, engines, limits, effort, seconds, hurries_vm=hurries_vm)
        result = judge.verdict(given.script)
        if weigh:
            result = weighed(runner, given.script, limits, result)
        return runner.target, replace(
            result,
            left_out={**runner.abilities.left_out(wanted), **result.left_out},
            cautions=cautions(given.text) if result.verdict is not Verdict.AGREE else (),
            dropped_env=dropped_env(runner.target),
        )

    def failed_assertion(self, given: Input) -> str | None:
        """Run a deopt reproducer on the stock interpreter, and return its failed assertion.

        The result is empty if the script passes, and None if it does not get as far as its
        assertion.
        """
        limits = self.choices.limits_for(given.header)
        outcome = self.runner_for(given).run(STOCK, given.script, limits)
        said = outcome.stderr.decode(errors="replace").rstrip().rpartition("\n")[2]
        if outcome.ending is Ending.FINISHED and not outcome.status:
            return ""
        return said if said.startswith("AssertionError") else None


def under_stress(abilities: Abilities) -> Abilities:
    """Return the abilities with `eager-jit` in the place of `jit`, if the build has a JIT."""
    if JIT not in abilities.engines:
        return abilities
    if EAGER_JIT not in abilities.engines:
        raise InputError(f"--stress: {abilities.missing[EAGER_JIT]}")
    eager = {
        name: replace(abilities.engines[name.replace(JIT, EAGER_JIT)], name=name)
        for name in (JIT, of_baseline(JIT))
        if name in abilities.engines
    }
    return replace(abilities, engines={**abilities.engines, **eager})
