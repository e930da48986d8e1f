"""The benchmark's reports. No test here judges a time."""

import json

import h5py


def test_bench_reports_times_and_errors(nufft, tmp_path):
    run = nufft("bench", "--suite", "small", "--only", "64x64", "--json", "out/figures.json")
    rows = json.loads((tmp_path / "out/figures.json").read_text())["suites"]["small"]["rows"]
    assert [row["name"][-6:] for row in rows] == ["type 1", "type 2"]
    for row in rows:
        assert row["name"] in run.stdout
        assert 0 < row["ours"]["error"] <= row["tolerance"]
        assert row["ours"]["execute_seconds"] > 0


def test_loops_are_timed_from_the_making_of_a_plan(nufft):
    assert (
        nufft("bench", "--suite", "loops", "--only", "320x320").stdout.count("with planning") >= 2
    )


def test_bench_saves_its_problems_for_other_libraries(nufft, tmp_path):
    nufft("bench", "--suite", "cpu-jobs", "--only", "real-time", "--save-problems", "problems")
    for kind, path in enumerate(sorted((tmp_path / "problems").iterdir()), 1):
        with h5py.File(path) as file:
            assert file["points"].shape == (13 * 384, 2) and list(file.attrs["modes"]) == [192, 192]
            assert (file.attrs["type"], file.attrs["batch"]) == (kind, 30)
    assert kind == 2


def test_the_other_jobs_are_the_same_kinds_at_other_sizes(nufft, tmp_path):
    def rows(suite):
        nufft("bench", "--suite", suite, "--only", "real-time", "--json", f"{suite}.json")
        return json.loads((tmp_path / f"{suite}.json").read_text())["suites"][suite]["rows"]

    usual, other = rows("cpu-jobs"), rows("cpu-other-jobs")
    assert len(usual) == len(other) == 2
    assert not {row["name"] for row in usual} & {row["name"] for row in other}
    assert all(0 < row["ours"]["error"] <= row["tolerance"] for row in other)


def test_bench_names_what_it_cannot_do(nufft):
    assert "no row's name" in nufft("bench", "--suite", "small", "--only", "zz", status=2).stderr
    assert "--threads" in nufft("bench", "--threads", "-1", status=2).stderr
    assert "--suite" in nufft("bench", "--suite", "nothing", status=2).stderr


def test_a_stopped_bench_keeps_its_finished_rows(nufft, tmp_path):
    with nufft.start("bench", "--suite", "small", "--suite", "cpu", "--json", "rows.json") as run:
        # A row is saved before the next is printed.
        printed = (line for line in run.stdout if ", type " in line)
        first, _ = next(printed), next(printed)
        run.kill()
    rows = json.loads((tmp_path / "rows.json").read_text())["suites"]["small"]["rows"]
    assert first.startswith(rows[0]["name"])
