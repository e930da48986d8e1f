#!/usr/bin/env bash
# Cross-compiles for 64-bit Arm into build-aarch64, and runs the CPU tests under qemu-user. It needs
# Debian. Arguments go to the C++ tests, such as a --gtest_filter.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
install_missing g++-aarch64-linux-gnu qemu-user cmake ninja-build pkg-config python3-venv

# Arm's libraries are unpacked into a folder, since some cannot be installed beside the host's.
build=$PWD/build-aarch64
root=$build/root
if [[ ! -d $root ]]; then
  mkdir -p "$build"/apt/{lists,archives}/partial
  apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDebug::NoLocking=1
    "-oDir::State::Lists=$build/apt/lists" -oDir::State::Status=/dev/null "-oDir::Cache=$build/apt")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends libfftw3-dev libhwy-dev libfmt-dev \
    libeigen3-dev libhdf5-dev libtomlplusplus-dev libcli11-dev nlohmann-json3-dev libpng-dev \
    libmatio-dev libpugixml-dev libgtest-dev libgmock-dev
  # The C library must be the cross-compiler's own.
  rm "$build"/apt/archives/{libc6,libc6-dev,linux-libc-dev}_*.deb
  for package in "$build"/apt/archives/*.deb; do dpkg -x "$package" "$root.partial"; done
  mv "$root.partial" "$root"
  find "$root" -type l -lname '/*' -printf '%l\0%p\0' |
    while IFS= read -rd '' target && IFS= read -rd '' link; do ln -sfn "$root$target" "$link"; done
fi

libraries=$root/usr/lib/aarch64-linux-gnu
PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig cmake -S . -B "$build" -G Ninja \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 "-DCMAKE_FIND_ROOT_PATH=$root" \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
  "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,$libraries:$root/lib/aarch64-linux-gnu" \
  -DHDF5_C_COMPILER_EXECUTABLE= -DCMAKE_UNITY_BUILD=ON -DNUFFT_CUDA=OFF -DNUFFT_MPI=OFF >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target nufft_program nufft_tests

arm=(qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu
  -E "LD_LIBRARY_PATH=$libraries:$root/lib/aarch64-linux-gnu")
"${arm[@]}" "$build/nufft" info
"${arm[@]}" "$build/nufft" check --self-test --quiet
# The emulator itself aborts when a forked child starts a thread, and is too slow for the tests named
# Large. An odd number of shards spreads the tests, whose backends alternate.
seq 0 10 | GTEST_TOTAL_SHARDS=11 xargs -P"$(nproc)" -I{} env GTEST_SHARD_INDEX={} "${arm[@]}" \
  "$build/nufft_tests" --gtest_brief=1 --gtest_filter='-ThreadPoolAfterFork.*:*.Large*:*/gpu:Gpu*' "$@"
