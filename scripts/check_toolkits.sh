#!/usr/bin/env bash
# Usage: scripts/check_toolkits.sh cpu|gpu FOLDER [PYTEST_OPTION...]
#
# Runs other projects' own tests, unchanged, on kbnufft in FINUFFT's place. FOLDER holds checkouts named
# finufft, nifty-ls, pytorch-finufft and mri-nufft; those that are absent are passed over. `python` must
# have kbnufft, the three toolkits, and what their tests import.
set -euo pipefail
if (($# < 2)) || [[ $1 != [cg]pu ]]; then
  sed -n '2,6s/^# \?//p' "$0" >&2
  exit 2
fi
backend=$1 folder=$2 options=("${@:3}") status=0

# Usage: suite PATH [PYTEST_OPTION...]
suite() {
  [[ -d $folder/$1 ]] || return 0
  echo "== $1"
  (cd "$folder/$1" && python -m kbnufft.as_finufft -m pytest -q "${@:2}" "${options[@]}" .) || status=1
}

# Each test_fallback.py tests how FINUFFT looks for its own shared library.
if [[ $backend == cpu ]]; then
  suite finufft/python/finufft/test --ignore test_fallback.py
  suite nifty-ls/tests --benchmark-skip -k 'not cufinufft'
  suite pytorch-finufft/tests -k 'not cuda'
  suite mri-nufft/tests --backend finufft
else
  suite finufft/python/cufinufft/tests --ignore test_fallback.py --framework cupy --framework torch
  suite nifty-ls/tests --benchmark-skip -k cufinufft
  suite pytorch-finufft/tests -k cuda
  suite mri-nufft/tests --backend cufinufft --ignore-glob 'test_*.py'
fi
exit $status
