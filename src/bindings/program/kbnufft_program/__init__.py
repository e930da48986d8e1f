"""Starts the `nufft` program that this wheel holds."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("nufft")
    os.execv(program, [program, *sys.argv[1:]])
