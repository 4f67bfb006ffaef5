# Copy this to .github/workflows/ of a CPython fork, and put fuzzvm's repository for OWNER/fuzzvm.
name: fuzzvm nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/fuzzvm@main
        with:
          time: 1h
