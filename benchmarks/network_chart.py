#!/usr/bin/env python3
"""Draws the speedup over the fastest peer on each network, from a file of `benchmarks/run --json`."""

import argparse
import json
import math
import sys
from html import escape
from pathlib import Path
from statistics import geometric_mean

from table import Result

# Each has a contrast of 3 or more with white and with black.
INK = "#7a828c"
COLORS = ["#3b82d6", "#d9730d", "#2e9e6b", "#a867d6"]

WIDTH, LEFT, RIGHT, TOP = 720, 180, 675, 68
BAR, GAP = 10, 7


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes and " "}{attributes}>{escape(words)}</text>'


def draw(series: dict[int, dict[str, float]]) -> str:
    """Takes the speedups by thread count and name. Bars grow from 1, on a logarithmic scale."""
    names = list(dict.fromkeys(name for speedups in series.values() for name in speedups))
    octaves = [math.log2(speedup) for speedups in series.values() for speedup in speedups.values()]
    low, high = math.floor(min(0, *octaves)), math.ceil(max(1, *octaves))
    pitch = BAR * len(series) + GAP
    bottom = TOP + pitch * len(names)

    def x_of(speedup: float) -> int:
        return round(LEFT + (RIGHT - LEFT) * (math.log2(speedup) - low) / (high - low))

    title = "scull's speedup over the fastest of Paddle Inference, ONNX Runtime and OpenVINO"
    parts = [text(10, 20, title, 'font-size="14" font-weight="bold"')]
    for octave in range(low, high + 1):
        x, opacity = x_of(2**octave), 0.25 if octave else 1
        parts.append(f'<path d="M{x} {TOP - GAP}V{bottom}" stroke="{INK}" opacity="{opacity}"/>')
        parts.append(text(x, bottom + 15, f"{2**octave:g}", 'text-anchor="middle"'))
    for row, name in enumerate(names):
        parts.append(text(LEFT - 8, TOP + pitch * row + (pitch - GAP) / 2 + 4, name, 'text-anchor="end"'))
    for i, (threads, speedups) in enumerate(series.items()):
        mean = geometric_mean(speedups.values())
        legend = f"&#9632; {threads} thread{'s' if threads > 1 else ''}, geometric mean {mean:.2f}"
        parts.append(f'<g fill="{COLORS[i % len(COLORS)]}" font-size="10">')
        parts.append(
            f'<text x="{10 + 235 * (i % 3)}" y="{40 + 14 * (i // 3)}" font-size="12">{legend}</text>'
        )
        for name, speedup in speedups.items():
            x, y = x_of(speedup), TOP + pitch * names.index(name) + BAR * i
            parts.append(f'<path d="M{x_of(1)} {y}H{x}v{BAR - 1}H{x_of(1)}"/>')
            parts.append(text(max(x, x_of(1)) + 4, y + BAR - 2, f"{speedup:.2f}"))
        parts.append("</g>")
    size = f'width="{WIDTH}" viewBox="0 0 {WIDTH} {bottom + 24}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])


def write(results: list[Result], chart: Path) -> None:
    series: dict[int, dict[str, float]] = {}
    for result in results:
        if "start_speedup" in result:  # Only networks have one.
            series.setdefault(result["threads"], {})[result["workload"]] = result["speedup"]
    if not series:
        sys.exit("no network was compared with a peer, so there is nothing to draw")
    chart.write_text(draw(series))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=argparse.FileType(), metavar="RESULTS.json")
    parser.add_argument("chart", type=Path, metavar="CHART.svg")
    options = parser.parse_args()
    write(json.load(options.results)["results"], options.chart)
