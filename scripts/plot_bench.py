#!/usr/bin/env python3
"""Draws a suite from `nufft bench --json`, and prints it as a Markdown table."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

Row = dict[str, Any]


def short_name(row: Row) -> str:
    name: str = row["name"]
    shape, rest = name.split(" ", 1)
    sizes = shape.split("x")
    if len(sizes) > 1 and len(set(sizes)) == 1:
        shape = f"{sizes[0]}^{len(sizes)}"
    return f"{shape} {rest}".replace("e-0", "e-").replace("2^24 ", "")


def print_table(rows: list[Row]) -> None:
    columns = "Problem|Ours|Peer|Ratio|Floor|Set points|Ratio with it|Error|GiB|Width, grid"
    print(f"| {columns.replace('|', ' | ')} |\n|{' --- |' * len(columns.split('|'))}")
    for row in rows:
        ours, peer = row["ours"], row["peer"]
        cells = [
            short_name(row),
            f"{1e3 * ours['execute_seconds']:.2f}",
            f"{1e3 * peer['execute_seconds']:.2f}",
            f"**{row['execute_ratio']:.2f}**",
            f"{1e3 * row['floor_seconds']:.2f}",
            f"{1e3 * ours['set_points_seconds']:.2f} / {1e3 * peer['set_points_seconds']:.2f}",
            f"{row['total_ratio']:.2f}",
            f"{ours['error']:.0e} / {peer['error']:.0e}".replace("e-0", "e-"),
            f"{ours['bytes'] / 2**30:.2g} / {peer['bytes'] / 2**30:.2g}",
            ours["method"].replace("width ", "").replace("grid ", "").split("x")[0],
        ]
        print(f"| {' | '.join(cells)} |")


def draw(rows: list[Row], machine: str, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(8.5, 1.2 + 0.27 * len(rows)), layout="constrained")
    places = range(len(rows))
    ours = [1e3 * row["ours"]["execute_seconds"] for row in rows]
    peer = [1e3 * row["peer"]["execute_seconds"] for row in rows]
    axes.hlines(places, ours, peer, color="0.8", zorder=1)
    axes.scatter([1e3 * row["floor_seconds"] for row in rows], places, marker="|", color="0.3")
    axes.scatter(ours, places, color="#0b6bcb")
    axes.scatter(peer, places, color="#d9730d", marker="s")
    for place, time, row in zip(places, map(max, ours, peer), rows, strict=True):
        axes.text(1.12 * time, place, f"{row['execute_ratio']:.1f}x", va="center", fontsize=8)
    axes.legend(axes.collections[1:], ["floor", "nufft", "cuFINUFFT's best"], loc="upper right")
    axes.set_yticks(places, [short_name(row) for row in rows], fontsize=8)
    axes.set(xscale="log", ylim=(len(rows) - 0.4, -0.6), xlim=(None, 1.8 * max(peer)))
    axes.set_xlabel(f"Execution in ms on {machine.split(',')[0]}")
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="JSON from a build with cuFINUFFT")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--suite", default="gpu")
    arguments = parser.parse_args()
    report = json.loads(arguments.figures.read_text())
    rows = [row for row in report["suites"].get(arguments.suite, {}).get("rows", []) if row["peer"]]
    if not rows:
        parser.error(f"{arguments.figures} has no row of suite {arguments.suite} with a peer")
    print_table(rows)
    draw(rows, report["machine"], arguments.picture)


if __name__ == "__main__":
    main()
