from functools import partial

import pytest

import refvm

pytest.register_assert_rewrite("support")

import support  # noqa: E402


@pytest.fixture(params=refvm.TIERS)
def tier(request):
    if refusal := refvm.refusal(request.param):
        pytest.skip(refusal)
    return request.param


@pytest.fixture
def same(tier):
    """Asserts that a snippet does in the VM what it does in CPython; see `support.compare`."""
    return partial(support.compare, tier=tier)
