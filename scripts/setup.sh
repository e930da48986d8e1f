#!/usr/bin/env bash
# Installs what is missing on Debian 12 or Ubuntu 24.04, and builds build/nufft.
# With --tests it builds the tests too. Further arguments go to CMake.
# The GPU backend is built where a CUDA toolkit is found; this script does not install one.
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
[[ -f build/CMakeCache.txt ]] || options+=(-G Ninja)
cmake -S . -B build "${options[@]}" "$@"
cmake --build build --parallel "$(nproc)"
