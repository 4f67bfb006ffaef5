# See docs/nightly.md.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard searches, at most 2h
        default: 30m

permissions:
  contents: read

# Each night starts from the state that the one before has saved.
concurrency:
  group: nightly-${{ github.ref }}
  cancel-in-progress: false

env:
  SHARDS: 2 # the length of `shard`, below
  TIME: ${{ inputs.time || '30m' }}

jobs:
  release:
    name: Fuzz ${{ matrix.target }}, shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        target: &releases ["3.13.16", "3.14.8", "3.15.1"]
        shard: [1, 2]
    env:
      TARGET: ${{ matrix.target }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare-night
        with:
          target: ${{ matrix.target }}
      - run: scripts/nightly shard "$TARGET" "$SHARD/$SHARDS" -- --time "$TIME"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.target }}-${{ matrix.shard }}
          path: nightly-out/shards
          overwrite: true
          retention-days: 7

  main:
    name: Build and fuzz CPython main
    runs-on: ubuntu-latest
    timeout-minutes: 210
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          repository: python/cpython
          ref: main
          path: cpython
          persist-credentials: false
      - uses: ./.github/actions/prepare-night
        with:
          target: main
      - name: Install the headers that ctypes and zlib need
        run: sudo apt-get update -q && sudo apt-get install -qy libffi-dev zlib1g-dev
      # The engines are named so that a build on which the JIT or the VM does not work is an error.
      - run: >-
          scripts/nightly shard main 1/1 --build cpython
          -- --time "$TIME" --engines cold,warm,jit,vm-plain,vm-quick,vm-jit
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-main-1
          path: nightly-out/shards
          overwrite: true
          retention-days: 7

  review:
    name: Review CPython main against its last green commit
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          repository: python/cpython
          ref: main
          path: cpython
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          repo: cpython
          time: ${{ env.TIME }}

  verdict:
    name: Verdict on ${{ matrix.target }}
    needs: [release, main]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        target: *releases
        include:
          - target: main
            shards: 1
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/prepare-night
        with:
          target: ${{ matrix.target }}
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-${{ matrix.target }}-*
          path: nightly-out/shards
          merge-multiple: true
      - run: scripts/nightly collect "$TARGET" --shards "$EXPECTED"
        env:
          EXPECTED: ${{ matrix.shards || env.SHARDS }}
      # A red night has the most to keep.
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: nightly-out/state
          key: nightly-${{ matrix.target }}-state-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.target }}
          path: |
            nightly-out/reports
            nightly-out/state
          overwrite: true
          retention-days: 30
