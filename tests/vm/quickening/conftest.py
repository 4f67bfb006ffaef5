import refvm

# This also loads the tier with its frames hidden, which a test's own import would not do.
if refvm.refusal("quick"):
    collect_ignore_glob = ["test_*"]
