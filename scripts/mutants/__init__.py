"""The parts of `scripts/cpython-mutants`. docs/internals/mutants.md has the method."""
