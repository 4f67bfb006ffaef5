import pytest

import refvm

pytest.register_assert_rewrite("jit_support")

# This also loads the tier with its frames hidden, which a test's own import would not do.
if refvm.refusal("jit"):
    collect_ignore_glob = ["test_*"]
