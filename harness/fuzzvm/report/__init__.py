"""Puts verdicts and campaigns into words and JSON."""
