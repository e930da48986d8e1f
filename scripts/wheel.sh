#!/usr/bin/env bash
# Usage: scripts/wheel.sh DIR [PYTHON...]
#
# Writes self-contained wheels of kbnufft into DIR, with no FFTW and no other GPL code. There is one for
# each PYTHON, by default those of python3.10, python3.11 and python3.12 that run. The last serves every
# later version too. The GPU backend is built where nvcc is found, for the cards in CUDAARCHS, or else for
# every generation that the toolkit knows. NUFFT_CUDA=OFF in the environment leaves it out.
set -euo pipefail
if (($# == 0)); then
  sed -n '2,7s/^# \?//p' "$0" >&2
  exit 2
fi
mkdir -p "$1"
out=$(realpath "$1")
shift
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
install_missing g++ cmake ninja-build pkg-config libhwy-dev libfmt-dev python3-venv

pythons=("$@")
if ((${#pythons[@]} == 0)); then
  for python in python3.10 python3.11 python3.12; do
    if "$python" -c '' 2>/dev/null; then pythons+=("$python"); else echo "Skipping $python, which is not here" >&2; fi
  done
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PIP_DISABLE_PIP_VERSION_CHECK=1
python3 -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet auditwheel patchelf wheel
PATH=$PATH:$scratch/tools/bin:/usr/local/cuda/bin

# A copy, so that the licences can be added to it. Its one build folder serves every Python.
mkdir "$scratch/source"
cp -r CMakeLists.txt LICENSE pyproject.toml cmake docs kernels src "$scratch/source"
licences=$scratch/source/LICENSES
mkdir "$licences"
for library in fmt hwy; do
  cp "/usr/share/doc/lib$library-dev/copyright" "$licences/$library.txt"
done
cp /usr/share/common-licenses/Apache-2.0 "$licences/Apache-2.0.txt"

if [[ ${NUFFT_CUDA:-ON} == ON ]] && command -v nvcc >/dev/null; then
  cuda=ON
  if [[ -z ${CUDAARCHS:-} ]]; then
    # Machine code for each, and for the newest also the code that later drivers can compile.
    CUDAARCHS=$(nvcc --list-gpu-code | sed -nE 's/^sm_(75|80|86|89|90|100|120)$/\1/p' | sort -n |
      sed '$!s/$/-real/' | paste -sd ';')
    export CUDAARCHS
  fi
  cp cmake/cuda-notice.txt "$licences/cuda.txt"
  # CUB's headers open with its licence.
  header=$(find -L "$(dirname "$(command -v nvcc)")/../include" -path '*/cub/cub.cuh' | head -n 1)
  sed '/^$/q' "$header" >"$licences/cub.txt"
else
  cuda=OFF
fi

# nanobind is linked statically.
"$scratch/tools/bin/pip" install --quiet nanobind
find "$scratch/tools" -path '*/nanobind-*.dist-info/*' -name LICENSE -exec cp {} "$licences/nanobind.txt" \;

for python in "${pythons[@]}"; do
  CCACHE_BASEDIR=$scratch/source "$scratch/tools/bin/pip" --python "$(command -v "$python")" wheel \
    --quiet --no-deps --wheel-dir "$scratch/plain" "$scratch/source" \
    -Cbuild-dir=build -Ccmake.define.NUFFT_FFTW=OFF -Ccmake.define.NUFFT_CUDA=$cuda
done
for wheel in "$scratch"/plain/*.whl; do
  auditwheel repair --wheel-dir "$scratch/repaired" "$wheel" 2>"$scratch/log" || { cat "$scratch/log" >&2; exit 1; }
done

# Only the libraries whose licences were added above may have been copied in.
for wheel in "$scratch"/repaired/*.whl; do
  if python3 -m zipfile -l "$wheel" | grep -E '\.libs/.*\.so' | grep -vE '/lib(fmt|hwy)-'; then
    echo "$(basename "$wheel") holds the libraries above, whose licences it lacks" >&2
    exit 1
  fi
  cp "$wheel" "$out"
  echo "$out/$(basename "$wheel")"
done
