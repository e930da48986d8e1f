"""Runs a program that was written for FINUFFT on kbnufft, unchanged.

    python -m kbnufft.as_finufft SCRIPT [ARGUMENTS...]
    python -m kbnufft.as_finufft -m MODULE [ARGUMENTS...]

Or `import kbnufft.as_finufft` before anything that imports finufft or cufinufft. Python processes
that the program starts follow suit, through PYTHONPATH.
"""

import os
import sys
import warnings
from pathlib import Path

from ._dropin.toolkits import take_over

_FOLDER = str(Path(__file__).parent / "_dropin" / "path")


def _pass_on_to_children() -> None:
    others = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    os.environ["PYTHONPATH"] = os.pathsep.join([_FOLDER, *(o for o in others if o != _FOLDER)])


def _install() -> None:
    for package in ("finufft", "cufinufft"):
        if (module := sys.modules.get(package)) and module.__name__ == package:
            warnings.warn(
                f"{package} was imported before kbnufft.as_finufft, and the code that imported it "
                "goes on using it",
                RuntimeWarning,
                stacklevel=3,
            )
        take_over(package)
    # The workers of multiprocessing take this path in place of their own.
    if _FOLDER not in sys.path:
        sys.path.insert(0, _FOLDER)
    _pass_on_to_children()


def _main() -> None:
    """Becomes a new interpreter, so that the program starts exactly as it would without us."""
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__, file=sys.stdout if arguments else sys.stderr)
        sys.exit(0 if arguments else 2)
    if sys.flags.ignore_environment:
        sys.exit("kbnufft.as_finufft works through PYTHONPATH, so leave out Python's -E and -I")
    flags = sys.orig_argv[1 : -len(arguments)]
    # What is left ends in "-m kbnufft.as_finufft", where -m may be joined to either neighbour.
    joined = flags.pop().removesuffix("kbnufft.as_finufft") or flags.pop()
    if joined != "-m":
        flags.append(joined.removesuffix("m"))
    _pass_on_to_children()
    os.execv(sys.executable, [sys.executable, *flags, *arguments])


if __name__ == "__main__":
    _main()
else:
    _install()
