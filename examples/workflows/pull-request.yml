# Copy this to .github/workflows/ of a CPython fork, and put fuzzvm's repository for OWNER/fuzzvm.
name: fuzzvm

on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/fuzzvm@main
        with:
          base: ${{ github.event.pull_request.base.sha }}
          time: 10m
