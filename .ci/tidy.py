#!/usr/bin/env python3
"""Runs clang-tidy on every source of a build, with its options put in Clang's terms."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETTINGS = Path(__file__).parents[1] / ".clang-tidy"
CUB_DEFINITIONS = [
    "-DCUB_DISABLE_NAMESPACE_MAGIC",
    "-DCUB_IGNORE_NAMESPACE_MAGIC_ERROR",
    "-DTHRUST_DISABLE_ABI_NAMESPACE",
    "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR",
]


def clang_options(command: str, source: Path) -> list[str]:
    compiler, *words = shlex.split(re.sub(r"-isystem[ =]", "-isystem", command))
    standard = "-std=c++17" if "-std=c++17" in words else "-std=c++20"  # For casacore's headers.
    options = [standard, "-w", *(w for w in words if w.startswith(("-I", "-D", "-isystem")))]
    if source.suffix != ".cu":
        return [*options, "-fopenmp"]
    toolkit = Path(compiler).resolve().parents[1]
    cuda = ["-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_80", f"--cuda-path={toolkit}"]
    return [*options, *cuda, f"-isystem{toolkit}/include/cccl", *CUB_DEFINITIONS]


def check(source: Path, command: str) -> bool:
    arguments = ["clang-tidy-22", "--quiet", f"--config-file={SETTINGS}", str(source)]
    if source.parent.name == "Unity":
        arguments.append("--checks=-bugprone-suspicious-include")
    arguments += ["--", *clang_options(command, source)]
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[2:]]
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    # A unity build's files each include a folder of sources, which are checked through them.
    sources = wanted or [s for s in commands if build not in s.parents or s.parent.name == "Unity"]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda source: check(source, commands[source]), sources))
    print(f"clang-tidy: {passed} of {len(sources)} files pass")
    return 0 if passed == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
