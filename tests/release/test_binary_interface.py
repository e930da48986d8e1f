"""A program that was compiled against a release still links with the library, and agrees with it
on every layout. Additions are allowed."""

import os
import platform
import shutil
from pathlib import Path

import pytest
from binary_interface import breaks, compile_layouts
from release import RELEASES

ROOT = Path(__file__).parents[2]
LIBRARY = Path(os.environ.get("NUFFT_PROGRAM", ROOT / "build/nufft")).with_name("libnufft.so")

pytestmark = [
    pytest.mark.skipif(not shutil.which("abidiff"), reason="abigail-tools is not installed"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the releases are for x86-64"),
]
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@every_release
def test_every_symbol_is_still_exported(release):
    assert breaks(release / "symbols.abi", LIBRARY) == ""


@every_release
def test_layouts_are_unchanged(release, tmp_path):
    assert breaks(release / "layouts.abi", compile_layouts(ROOT / "src/include", tmp_path)) == ""


def test_a_lost_symbol_is_found(tmp_path):
    recorded = (RELEASES[0] / "symbols.abi").read_text()
    (tmp_path / "more.abi").write_text(recorded.replace("'nufft_type1'", "'nufft_type4'"))
    assert "nufft_type4" in breaks(tmp_path / "more.abi", LIBRARY)


GROWN = ("nufft.h", "} nufft_options;", "double more; } nufft_options;")


@pytest.mark.parametrize(
    ("edits", "reported"),
    [
        ([GROWN], ""),
        ([("nufft.h", "  int sign; ", "  int more, sign; ")], "offset_sign"),
        ([GROWN, ("nufft.h", "  double scale; ", "  int64_t scale; ")], "option_scale"),
        ([("nufft.h", "NUFFT_CYCLES = 1", "NUFFT_CYCLES = 5")], "cycles"),
        ([GROWN, ("nufft.h", "int64_t size);", "int size);")], "nufft_default_options"),
        ([("options.hpp", "  Compute compute{};", "  Compute compute{}; int more;")], "Options"),
        ([("options.hpp", "{ centered, fft }", "{ fft, centered }")], "ModeOrder"),
    ],
    ids=["growth", "insertion", "growth and change", "constant", "argument", "C++ growth", "enum"],
)
def test_only_growth_of_the_c_options_passes(tmp_path, edits, reported):
    headers = shutil.copytree(ROOT / "src/include", tmp_path / "include")
    for name, old, new in edits:
        header = headers / "nufft" / name
        assert old in header.read_text()
        header.write_text(header.read_text().replace(old, new))
    report = breaks(RELEASES[0] / "layouts.abi", compile_layouts(headers, tmp_path))
    assert reported in report and bool(report) == bool(reported), report
