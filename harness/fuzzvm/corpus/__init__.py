"""Tries corpus programs on targets, and admits new ones."""
