#!/usr/bin/env bash
# Sets up, builds, and reconstructs the simulated MRI scan.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/setup.sh "$@"
example=build/examples/mri
[[ -f $example/config.toml ]] || build/nufft example mri "$example"
build/nufft run "$example/config.toml"
echo "The picture is $PWD/$example/image.png, and the program $PWD/build/nufft"
