name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements-dev.lock
      - run: .ci/run

  test:
    name: ${{ matrix.os }}, ${{ matrix.versions }} versions
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, versions: locked }
          - { os: windows-latest, versions: locked }
          - { os: ubuntu-latest, versions: lowest }
    defaults:
      run:
        shell: bash
    env:
      UV_SYSTEM_PYTHON: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv
      - name: Install OpenMP, for LightGBM
        if: runner.os == 'macOS'
        run: brew install libomp
      - if: matrix.versions == 'locked'
        run: uv pip install --requirement requirements-dev.lock --editable .
      # The tools of the tests have no lower bounds, so they are resolved afterwards.
      - if: matrix.versions == 'lowest'
        run: |
          uv pip install --resolution lowest-direct --editable ".[cluster]"
          uv pip freeze --exclude-editable > "$RUNNER_TEMP/lowest.txt"
          uv pip install --constraint "$RUNNER_TEMP/lowest.txt" --editable ".[dev]"
      - run: pytest
