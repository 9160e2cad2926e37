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
    timeout-minutes: 45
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
