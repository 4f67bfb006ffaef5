"""Collects corpus programs as tests."""
