"""The parts of `scripts/score`: one module for each row of its table."""
