#!/usr/bin/env python3
"""Plots the error of SAR backprojection against its time, for all four interpolations.

nufft bench --suite interpolation --json figures.json
scripts/plot_interpolation.py figures.json interpolation.png
"""

import argparse
import json
import re
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

MARKERS = {"nearest": "v", "linear": "s", "cubic": "^", "kaiser-bessel": "o"}
ROW_NAME = re.compile(r"(?P<problem>.*), (?P<method>\S+) at (?P<setting>\S+)")


@dataclass
class Point:
    method: str
    setting: str
    milliseconds: float
    error: float


def read_report(path: Path) -> tuple[str, list[Point]]:
    """Returns a title, and a point for each row of the suite."""
    report = json.loads(path.read_text(encoding="utf-8"))
    points, problem = [], ""
    for row in report["suites"]["interpolation"]["rows"]:
        if name := ROW_NAME.fullmatch(row["name"]):
            problem = name["problem"]
            milliseconds = 1e3 * row["ours"]["execute_seconds"]
            points.append(
                Point(name["method"], name["setting"], milliseconds, row["ours"]["error"])
            )
    return f"{problem}, on {report['machine'].split(',')[0]}", points


def draw(title: str, points: list[Point]) -> Figure:
    figure = Figure(figsize=(7.5, 5), dpi=110, layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", title=title)
    for method, marker in MARKERS.items():
        own = [point for point in points if point.method == method]
        label = f"{method}, by {'tolerance' if method == 'kaiser-bessel' else 'padding'}"
        times, errors = [p.milliseconds for p in own], [p.error for p in own]
        (line,) = axes.plot(times, errors, marker=marker, label=label)
        for point in own:
            axes.annotate(
                point.setting,
                (point.milliseconds, point.error),
                xytext=(5, 3),
                textcoords="offset points",
                color=line.get_color(),
                fontsize=8,
            )
    axes.set_xlabel("Time in ms, range compression included")
    axes.set_ylabel("Relative l2 error against the exact sum")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("report", type=Path, help="JSON from nufft bench")
    parser.add_argument("picture", type=Path, help="the .png, .svg or .pdf file to write")
    arguments = parser.parse_args()
    try:
        draw(*read_report(arguments.report)).savefig(arguments.picture)
    except KeyError:
        parser.error(f"{arguments.report} is no report of nufft bench --suite interpolation")
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
