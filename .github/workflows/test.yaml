name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make test-race, make test-versions, make test-kind, make dist]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      # Under CI=true, a test that lacks a tool fails.
      - run: command -v cloud-init || sudo apt-get install -y cloud-init
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends prometheus promtool
      - run: ${{ matrix.command }}
