"""Runs real test suites on every tier, and takes a test that differs to a short reproducer."""
