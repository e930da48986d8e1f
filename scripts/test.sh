#!/usr/bin/env bash
# Sets up, builds, and runs the tests. Those that need a GPU, or the measured data that
# NUFFT_TEST_DATA names, are reported as skipped without them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

scripts/setup.sh --tests "$@"
use_python_with tests/requirements.txt
# Idle threads must not spin where tests run side by side.
export OMP_WAIT_POLICY=passive
build/nufft_tests --gtest_brief=1
if [[ -x build/nufft_several_gpus_tests ]]; then build/nufft_several_gpus_tests --gtest_brief=1; fi
pytest tests/program tests/release --quiet -rsfE --numprocesses auto --maxprocesses 8
