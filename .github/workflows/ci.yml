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
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements-dev.lock
      - run: .ci/run

  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.versions }} versions
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, python: "3.14", versions: locked }
          - { os: windows-latest, python: "3.14", versions: locked }
          - { os: ubuntu-latest, python: "3.14", versions: lowest }
          - { os: ubuntu-latest, python: "3.15", versions: locked }
    defaults:
      run:
        shell: bash
    env:
      UV_SYSTEM_PYTHON: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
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
