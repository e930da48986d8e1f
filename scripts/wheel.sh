#!/usr/bin/env bash
# Usage: scripts/wheel.sh DIR [PYTHON...]
#
# Writes self-contained wheels into DIR, with no FFTW and no other GPL code. There is one of kbnufft
# for each PYTHON, by default those of python3.10, python3.11 and python3.12 that run. The last serves
# every later version too. One more, kbnufft-program, holds the program. The GPU backend is built where
# nvcc is found, for the cards in CUDAARCHS, or else for every generation that the toolkit knows.
# NUFFT_CUDA=OFF in the environment leaves it out, and NUFFT_PROGRAM=OFF the program.
set -euo pipefail
if (($# == 0)); then
  sed -n '2,8s/^# \?//p' "$0" >&2
  exit 2
fi
mkdir -p "$1"
out=$(realpath "$1")
shift
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
install_missing g++ cmake ninja-build pkg-config python3-venv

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
cp -r CMakeLists.txt LICENSE pyproject.toml app cmake data docs kernels src "$scratch/source"
find "$scratch/source" -name '*.so' -delete # A module that a developer built in place.
licences=$scratch/source/LICENSES
mkdir "$licences"

# Installs libNAME-dev for each NAME, and adds its licence.
use_libraries() {
  local name packages=("${@/#/lib}")
  install_missing "${packages[@]/%/-dev}"
  for name in "$@"; do cp "/usr/share/doc/lib$name-dev/copyright" "$licences/$name.txt"; done
}
use_libraries fmt hwy eigen3
cp /usr/share/common-licenses/{Apache-2.0,MPL-2.0} "$licences"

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

# Usage: build_wheel PYTHON [OPTION...]
build_wheel() {
  CCACHE_BASEDIR=$scratch/source "$scratch/tools/bin/pip" --python "$(command -v "$1")" wheel \
    --quiet --no-deps --wheel-dir "$scratch/plain" "$scratch/source" \
    -Cbuild-dir=build -Ccmake.define.NUFFT_FFTW=OFF -Ccmake.define.NUFFT_CUDA=$cuda "${@:2}"
}
for python in "${pythons[@]}"; do build_wheel "$python"; done

if [[ ${NUFFT_PROGRAM:-ON} == ON ]]; then
  use_libraries hdf5 matio aec png pugixml tomlplusplus cli11 lzf nifti2
  install_missing nlohmann-json3-dev zlib1g-dev
  cp /usr/share/doc/nlohmann-json3-dev/copyright "$licences/nlohmann-json.txt"
  cp src/bindings/program/pyproject.toml "$scratch/source"
  # The shared HDF5 would bring curl with it, and so libraries under the LGPL.
  system=/usr/lib/$(c++ -print-multiarch)
  build_wheel "${pythons[0]}" -Ccmake.define.{HDF5_C_LIBRARY,pkgcfg_lib_MATIO}_hdf5="$system/libhdf5_serial.a" \
    "-Ccmake.define.pkgcfg_lib_MATIO_matio=$system/libmatio.a" -Ccmake.define.CMAKE_CXX_STANDARD_LIBRARIES=-lsz
fi

for wheel in "$scratch"/plain/*.whl; do
  auditwheel repair --wheel-dir "$scratch/repaired" "$wheel" 2>"$scratch/log" || { cat "$scratch/log" >&2; exit 1; }
done

# Only the libraries whose licences were added above may have been copied in.
for wheel in "$scratch"/repaired/*.whl; do
  if python3 -m zipfile -l "$wheel" | grep -E '\.libs/.*\.so' |
    grep -vE '/lib(fmt|hwy|sz|aec|png16|lzf|nifti2|znz)-'; then
    echo "$(basename "$wheel") holds the libraries above, whose licences it lacks" >&2
    exit 1
  fi
  cp "$wheel" "$out"
  echo "$out/$(basename "$wheel")"
done
