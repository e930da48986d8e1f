"""Installs the build that NUFFT_BUILD names, and uses it as others would, outside the checkout."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import lack_gpu

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("NUFFT_BUILD", ROOT / "build")).resolve()
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
# By the fence of the manual's example: its page, file name, compiler, CMake language and output.
EXAMPLES = {
    "cpp": ("cpp.md", "example.cpp", ["g++", "-std=c++20", *WARNINGS], "CXX", r"6\ntolerance .*"),
    "c": ("c.md", "example.c", ["gcc", "-std=c99", "-pedantic", *WARNINGS], "C", "6"),
    "fortran": ("fortran.md", "example.f90", ["gfortran", "-std=f2018"], "Fortran", r"3\.4310"),
    "cuda": ("cpp.md", "example.cu", ["nvcc", "-std=c++20"], "CUDA", r"2\.279585 0\.652479\n.*"),
}


def run(*words, cwd=None, env=None):
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(
        words, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It has been moved since it was installed."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "prefix")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libnufft.so")).parent


def write_example(fence, folder):
    page, name = EXAMPLES[fence][:2]
    code = re.search(f"```{fence}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (folder / name).write_text(code[1])
    return folder / name


def assert_runs(program, fence, static, libraries):
    assert ("libnufft" in run("readelf", "-d", program)) != static
    search = {"LD_LIBRARY_PATH": f"{libraries}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    output = run(program, env=search).strip()
    assert re.fullmatch(EXAMPLES[fence][4], output)
    return output


@pytest.mark.parametrize(
    ("fence", "options"), [*((fence, []) for fence in EXAMPLES), ("cuda", ["-rdc=true"])]
)
def test_manual_examples_link_through_pkg_config(prefix, libraries, tmp_path, fence, options):
    def flags(*words):
        search = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
        return run("pkg-config", *words, "nufft", env=search).split()

    if fence == "cuda" and "-lcudart_static" not in flags("--libs", "--static"):
        lack_gpu("this build has no CUDA backend")
    compiler = [*EXAMPLES[fence][2], *options]
    module = [prefix / "include/nufft/nufft.f90"] if fence == "fortran" else []
    run(*compiler, "-c", *module, write_example(fence, tmp_path), *flags("--cflags"), cwd=tmp_path)
    objects = sorted(tmp_path.glob("*.o"))
    static_flags = [
        flag.replace("-lnufft", "-l:libnufft.a") for flag in flags("--libs", "--static")
    ]
    outputs = []
    for static, linked in [(False, flags("--libs")), (True, static_flags)]:
        run(*compiler, *objects, *linked, "-o", tmp_path / "example")
        outputs.append(assert_runs(tmp_path / "example", fence, static, libraries))
    if fence == "cuda":
        if outputs[0].endswith("no GPU"):
            lack_gpu("linked and ran its host code, but there is no GPU for its kernel")
        assert all(output.endswith("0.1912") for output in outputs)


@pytest.mark.parametrize("fence", ["cpp", "c", "fortran"])
def test_manual_examples_link_through_cmake(prefix, libraries, tmp_path, fence):
    shutil.copy(Path(__file__).parent / "consumer/CMakeLists.txt", tmp_path)
    settings = [f"-DLANGUAGE={EXAMPLES[fence][3]}", f"-DSOURCE={write_example(fence, tmp_path)}"]
    run(EXAMPLES[fence][2][0], "--version")
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *settings, cwd=tmp_path)
    run("cmake", "--build", tmp_path / "build")
    assert_runs(tmp_path / "build/with_nufft", fence, False, libraries)
    assert_runs(tmp_path / "build/with_static", fence, True, libraries)


def test_headers_need_only_the_standard_library(prefix):
    headers = sorted((prefix / "include/nufft").glob("*.h*"))
    included = {
        name for file in headers for name in re.findall("#include <(.*)>", file.read_text())
    }
    assert {name for name in included if "." in name or "/" in name} == {"stdint.h"}
    run(
        "g++",
        "-std=c++20",
        "-fsyntax-only",
        *WARNINGS,
        f"-I{prefix}/include",
        *(f"-include{h}" for h in headers),
        "-xc++",
        os.devnull,
    )


def test_shared_library_exports_the_public_interface_alone(prefix, libraries):
    listed = run("nm", "-DC", "--defined-only", "--format=just-symbols", libraries / "libnufft.so")
    classes = "(|Type3|Inverse|Real|Ragged)Plan|Backprojector|radio::Interferometer"
    estimates = "estimate_(density_weights|coil_maps|coil_mixing|gradient_delays)"
    public = rf"({classes}|series::Periodogram|{estimates})[<(]|empty_caches|\w*Error\b"
    before = r"void |std::array<std::array<double, 3ul>, 3ul> |typeinfo (name )?for |vtable for "
    pattern = rf"nufft_\w+$|({before})?nufft::({public})"
    assert [
        name for name in listed.splitlines() if not re.match(pattern, name) or "::State::" in name
    ] == []

    archived = run("nm", "-gC", "--defined-only", "--format=just-symbols", libraries / "libnufft.a")
    members = set(
        re.findall(r"^nufft::(?:\w*Plan|Backprojector)<\w+>::\w+\(.*", archived, re.MULTILINE)
    )
    assert members and members <= set(listed.splitlines())

    declared = set(re.findall(r"\b(nufft_\w+)\(", (prefix / "include/nufft/nufft.h").read_text()))
    assert declared == {name for name in listed.splitlines() if name.startswith("nufft_")}
    assert not re.search("libcu|hdf5", run("readelf", "-d", libraries / "libnufft.so"))


def assert_main_job_runs(program, folder):
    run(program, "example", "mri", "demo", cwd=folder)
    run(program, "run", "demo/config.toml", cwd=folder)
    assert (folder / "demo/image.png").read_bytes().startswith(b"\x89PNG")


def test_installed_program_runs_the_main_job(prefix, tmp_path):
    assert_main_job_runs(prefix / "bin/nufft", tmp_path)


def test_man_page_has_every_command_and_flag(prefix):
    page = (prefix / "share/man/man1/nufft.1").read_text().replace("\\-", "-")
    commands = run(prefix / "bin/nufft", "--help").split("Subcommands:")[1].split("Examples:")[0]
    names = re.findall(r"^  (\w+)", commands, re.MULTILINE)
    assert "run" in names
    for name in names:
        assert f"nufft {name}" in page
        for flag in re.findall(
            r"^  (--[\w-]+)", run(prefix / "bin/nufft", name, "--help"), re.MULTILINE
        ):
            assert flag in page


def test_archive_and_debian_package(prefix, tmp_path):
    run("dpkg-shlibdeps", "--version")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    installed = {path.name for path in prefix.rglob("*") if not path.is_dir()}
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        assert {Path(entry.name).name for entry in archive if not entry.isdir()} == installed
    package = next(tmp_path.glob("*.deb"))
    assert "libfftw3" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_main_job_runs(tmp_path / "root/usr/bin/nufft", tmp_path)


def test_fortran_module_declares_every_call_with_the_structs_of_the_header(prefix, tmp_path):
    header, module = ((prefix / f"include/nufft/nufft.{end}").read_text() for end in ("h", "f90"))
    calls = set(re.findall(r"\b(nufft_\w+)\(", header)) - {"nufft_version"}
    assert calls <= set(re.findall(r"\bnufft_\w+", module))
    # gfortran writes the module's structs as C, where they can be laid beside the header's.
    flags = ["-fc-prototypes", "-fsyntax-only", f"-J{tmp_path}"]
    # It cannot write the calls, whose arrays are of any type.
    types = re.split(r"^\s*interface\b", module, maxsplit=1, flags=re.MULTILINE)[0]
    (tmp_path / "types.f90").write_text(types + "\nend module\n")
    written = run("gfortran", *flags, tmp_path / "types.f90")
    structs = re.findall(r"typedef struct (nufft_\w+) \{(.*?)\}", written, re.DOTALL)
    assert {name for name, _ in structs} == set(re.findall(r"struct (nufft_\w+) \{", header))
    lines = ["#include <cstddef>", "#include <nufft/nufft.h>"]
    for name, body in structs:
        lines.append(f"struct f_{name} {{{body}}};")
        lines.append(f"static_assert(sizeof(f_{name}) == sizeof({name}));")
        for member in re.findall(r"(\w+)(?:\[\d\])?;", body):
            lines.append(
                f"static_assert(offsetof(f_{name}, {member}) == offsetof({name}, {member}));"
            )
    (tmp_path / "layouts.cpp").write_text("\n".join(lines))
    run("g++", "-fsyntax-only", f"-I{prefix}/include", tmp_path / "layouts.cpp")


FINUFFT_PROGRAMS = {
    "c": ("finufft_user.c", ["gcc", "-std=c99", "-pedantic", *WARNINGS]),
    "fortran": ("finufft_user.f", ["gfortran", "-Wall"]),
    "cuda": ("cufinufft_user.cu", ["nvcc"]),
}


@pytest.mark.parametrize("language", FINUFFT_PROGRAMS)
def test_programs_for_finufft_link_through_pkg_config(libraries, tmp_path, language):
    name, compiler = FINUFFT_PROGRAMS[language]
    search = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig"), "LD_LIBRARY_PATH": str(libraries)}
    flags = run("pkg-config", "--cflags", "--libs", "nufft-finufft", env=search).split()
    run(*compiler, Path(__file__).parent / name, *flags, "-lm", "-o", tmp_path / "user")
    output = run(tmp_path / "user", env=search).strip()
    if output == "no GPU":
        lack_gpu("linked and was refused a plan, as there is no GPU")
    assert output == "right"


def test_a_program_for_finufft_links_through_cmake(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user C)\nfind_package(nufft REQUIRED)\n"
        f'add_executable(user "{Path(__file__).parent}/finufft_user.c")\n'
        "target_link_libraries(user PRIVATE nufft::finufft m)\n"
    )
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/user").strip() == "right"


def test_nothing_is_installed_where_a_search_for_finufft_looks(prefix, libraries):
    for folder in (prefix / "include", libraries, libraries / "pkgconfig", libraries / "cmake"):
        assert not [p for p in folder.iterdir() if re.match("(lib)?(cu)?finufft", p.name)]
    listed = run(
        "nm", "-D", "--defined-only", "--format=just-symbols", libraries / "libnufft-finufft.so"
    )
    assert all(re.match("(cu)?finufft", name) for name in listed.split())
