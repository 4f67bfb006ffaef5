"""Turns a divergence into a short reproducer."""
