#!/usr/bin/env python3
"""Draws the speedup over the fastest peer on each network, from a file of `benchmarks/run --json`."""

import argparse
import json
import math
import sys
from html import escape
from itertools import cycle
from pathlib import Path
from statistics import geometric_mean

import summary
from network_benchmark import PEER_TIMES
from table import Result

# Each has a contrast of 3 or more with white and with black.
INK = "#7a828c"
COLORS = ["#3b82d6", "#d9730d", "#2e9e6b", "#a867d6"]

WIDTH, LEFT, RIGHT, TOP = 720, 180, 675, 44
BAR, GAP, HEADING = 10, 7, 30


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes and " "}{attributes}>{escape(words)}</text>'


def name_threads(result: Result) -> str:
    return f"{result['threads']} thread{'s' if result['threads'] > 1 else ''}"


def describe_group(peers: str, results: list[Result]) -> str:
    means = [
        f"{geometric_mean(row['speedup'] for row in rows):.2f} on {threads}"
        for threads, rows in summary.group(summary.compared(results), name_threads).items()
    ]
    if not means:
        return "Without a speedup"
    return f"Beside {peers}: geometric mean {', '.join(means)}"


def draw(results: list[Result]) -> str:
    """Models are grouped by the peers that ran them. Bars grow from 1, on a logarithmic scale."""
    counts = list(summary.group(results, name_threads))
    colors = dict(zip(counts, cycle(COLORS)))
    octaves = [math.log2(result["speedup"]) for result in summary.compared(results)]
    low, high = math.floor(min(0, *octaves)), math.ceil(max(1, *octaves))
    pitch = BAR * len(counts) + GAP

    def x_of(speedup: float) -> int:
        return round(LEFT + (RIGHT - LEFT) * (math.log2(speedup) - low) / (high - low))

    def bar(result: Result, y: int) -> str:
        style = f'<g fill="{colors[name_threads(result)]}" font-size="10">'
        if "speedup" not in result:
            cause = "scull failed" if "error" in result else "no peer ran"
            return f"{style}{text(x_of(1) + 4, y + BAR - 2, cause)}</g>"
        x = x_of(result["speedup"])
        label = text(max(x, x_of(1)) + 4, y + BAR - 2, f"{result['speedup']:.2f}")
        return f'{style}<path d="M{x_of(1)} {y}H{x}v{BAR - 1}H{x_of(1)}"/>{label}</g>'

    title = "scull's speedup over the fastest peer that could run each model"
    parts = [text(10, 20, title, 'font-size="14" font-weight="bold"')]
    for i, (threads, color) in enumerate(colors.items()):
        parts.append(f'<text x="{10 + 110 * i}" y="40" fill="{color}">&#9632; {threads}</text>')
    bottom = TOP
    for peers, rows in summary.by_peers(results, PEER_TIMES).items():
        parts.append(text(10, bottom + HEADING - 12, describe_group(peers, rows), 'font-weight="bold"'))
        models = summary.group(rows, lambda row: row["workload"])
        top = bottom + HEADING
        bottom = top + pitch * len(models)
        for octave in range(low, high + 1):
            x, opacity = x_of(2**octave), 0.25 if octave else 1
            parts.append(f'<path d="M{x} {top - GAP}V{bottom}" stroke="{INK}" opacity="{opacity}"/>')
        for y, (name, runs) in zip(range(top, bottom, pitch), models.items(), strict=True):
            parts.append(text(LEFT - 8, y + (pitch - GAP) / 2 + 4, name, 'text-anchor="end"'))
            parts += [bar(run, y + BAR * counts.index(name_threads(run))) for run in runs]
    for octave in range(low, high + 1):
        parts.append(text(x_of(2**octave), bottom + 15, f"{2**octave:g}", 'text-anchor="middle"'))
    size = f'width="{WIDTH}" viewBox="0 0 {WIDTH} {bottom + 24}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])


def write(results: list[Result], chart: Path) -> None:
    networks = [result for result in results if result["kind"] == "networks"]
    if not summary.compared(networks):
        sys.exit("no network was compared with a peer, so there is nothing to draw")
    chart.write_text(draw(networks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=argparse.FileType(), metavar="RESULTS.json")
    parser.add_argument("chart", type=Path, metavar="CHART.svg")
    options = parser.parse_args()
    write(json.load(options.results)["results"], options.chart)
