name: Prepare a night
description: Install fuzzvm, and restore the campaign that the last night saved for a target.

inputs:
  target:
    description: The name under which the campaign is kept
    required: true

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        cache: pip
        cache-dependency-path: pyproject.toml
    - run: pip install --quiet .
      shell: bash
    - uses: actions/cache/restore@v5
      with:
        path: nightly-out/state
        key: nightly-${{ inputs.target }}-state-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: nightly-${{ inputs.target }}-state-
