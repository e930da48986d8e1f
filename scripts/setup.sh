#!/usr/bin/env bash
# Installs what is missing on Debian 12 or Ubuntu 24.04, and builds build/nufft.
# With --tests it builds the tests too. Further arguments go to CMake.
# The GPU backend is built for the cards that are present, where a CUDA toolkit is found; this script
# does not install one. -DNUFFT_CUDA=ON asks for it on a machine without a card.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

packages=(g++ cmake ninja-build pkg-config libfftw3-dev libhwy-dev libfmt-dev libhdf5-dev
  libtomlplusplus-dev libcli11-dev nlohmann-json3-dev libpng-dev libmatio-dev libpugixml-dev
  zlib1g-dev libopenmpi-dev openmpi-bin)
# Each field lists the libraries of its own file formats.
mapfile -t -O ${#packages[@]} packages < <(find src/fields -name packages.txt -exec cat {} +)
options=()
if [[ ${1:-} == --tests ]]; then
  shift
  packages+=(libgtest-dev libgmock-dev python3 python3-venv abigail-tools)
  options+=(-DNUFFT_TESTS=ON)
elif [[ ! -f build/CMakeCache.txt ]]; then
  options+=(-DNUFFT_TESTS=OFF)
fi
install_missing "${packages[@]}"

if ! command -v nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then
  PATH=$PATH:/usr/local/cuda/bin
fi
if [[ ! -f build/CMakeCache.txt ]]; then
  options+=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
  # Such as "86;90". Cards older than sm_75 cannot run the kernels.
  cards=$({ nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
    tr -d . | awk '/^[0-9]+$/ && $1 >= 75' | sort -nu | paste -sd ';')
  if [[ -z $cards ]]; then
    options+=(-DNUFFT_CUDA=OFF)
    echo "No GPU was found, so the GPU backend is left out unless you pass -DNUFFT_CUDA=ON" >&2
  elif [[ -z ${CUDAARCHS:-} ]]; then
    options+=("-DCMAKE_CUDA_ARCHITECTURES=$cards")
  fi
fi
cmake -S . -B build "${options[@]}" "$@"
cmake --build build --parallel "$(nproc)"
