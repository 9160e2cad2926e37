name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # For SPIRV-Tools and the validation layer, which `scripts/test` installs with it.
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/test
        shell: bash -el {0}
        env:
          CARGO_INCREMENTAL: 0
          TASKFRONT_MPI: 1

  # These runners have no adapter with the scoped layer, so they build everything and run the tests that need no GPU.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      CARGO_INCREMENTAL: 0
      RUSTFLAGS: -D warnings
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --locked --workspace --all-targets
      - run: cargo test --locked --workspace --test suite -- cpu::trees cpu::joins cpu::searches graph:: files::graphs files::numbers oracle:: check::litmus
