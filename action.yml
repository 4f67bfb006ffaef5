# See docs/reviewing.md.
name: fuzzvm review
description: Build two commits of CPython, and fuzz for what the later one has broken.

inputs:
  base:
    description: >-
      For a pull request, the commit that it is to go into. Without it, the checkout is reviewed
      against the last green commit.
    default: ""
  repo:
    description: The checkout. What a shallow or blobless one lacks is fetched from its remote
    default: .
  time:
    description: How long to search
    default: 10m
  build:
    description: A shell command that leaves ./python in a checkout
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install fuzzvm, and the headers that ctypes and zlib need
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -P -m venv "$RUNNER_TEMP/fuzzvm"
        "$RUNNER_TEMP/fuzzvm/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        sudo apt-get update -q && sudo apt-get install -qy libffi-dev zlib1g-dev
    - uses: actions/cache/restore@v5
      if: ${{ !inputs.base }}
      with:
        path: fuzzvm-last-green
        key: fuzzvm-last-green-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: fuzzvm-last-green-
    - name: Review
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        BUILD: ${{ inputs.build }}
        REPO: ${{ inputs.repo }}
        TIME: ${{ inputs.time }}
      run: |
        if [ -n "$BASE" ]; then kind=(pull-request --base "$BASE"); else kind=(nightly); fi
        "$RUNNER_TEMP/fuzzvm/bin/fuzzvm" ci "${kind[@]}" --repo "$REPO" --build "$BUILD" -- --time "$TIME"
    - uses: actions/cache/save@v5
      if: ${{ !cancelled() && !inputs.base }}
      with:
        path: fuzzvm-last-green
        key: fuzzvm-last-green-${{ github.run_id }}-${{ github.run_attempt }}
    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() }}
      with:
        name: fuzzvm-review
        path: fuzzvm-review
        overwrite: true
