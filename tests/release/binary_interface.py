"""Describes and compares binary interfaces with libabigail.

The library is built without debug information, so it shows only its symbols. The layouts of the
public types come from layouts.cpp, which is compiled with it in a second or two.
"""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def compile_layouts(headers, folder):
    library = folder / "layouts.so"
    options = ["-std=c++20", "-g", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{headers}"]
    source = HERE / "layouts.cpp"
    subprocess.run([os.environ.get("CXX", "c++"), *options, source, "-o", library], check=True)
    return library


def describe(library, file):
    plain = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"]
    subprocess.run(["abidw", *plain, "--short-locs", "--out-file", file, library], check=True)


def breaks(recorded, library):
    """What a program built for `recorded` would trip over, in abidiff's words; or nothing."""
    options = ["--no-default-suppression", "--no-added-syms", "--suppr", HERE / "growable.suppr"]
    done = subprocess.run(
        ["abidiff", *options, recorded, library], capture_output=True, text=True, check=False
    )
    return f"status {done.returncode}\n{done.stdout}{done.stderr}" if done.returncode else ""
