"""The interpreters under test: finding or fetching them, and running programs on their engines."""

from fuzzvm.targets.engines import Engine
from fuzzvm.targets.interpreter import DEFAULT_TARGET, Target, resolve
from fuzzvm.targets.proofs import Abilities, prove
from fuzzvm.targets.runner import Runner

__all__ = ["DEFAULT_TARGET", "Abilities", "Engine", "Runner", "Target", "prove", "resolve"]
