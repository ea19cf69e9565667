"""Measures workloads one by one, and prints each as a row of a Markdown table."""

import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from scull_command import ScullError

Workload = dict[str, Any]  # An entry of workloads.json.
Result = dict[str, Any]  # A row's figures, and "met": whether they reach the targets, if any apply.


class LeftOut(Exception):
    """The workload is not for this benchmark, and gets a note instead of a row."""


class Captioned(Protocol):
    @property
    def caption(self) -> str: ...


Arena = TypeVar("Arena", bound=Captioned)


def verdict(result: Result) -> str:
    if "error" in result:
        return "FAILED"
    return "-" if "met" not in result else "yes" if result["met"] else "NO"


@dataclass(frozen=True)
class Column:
    heading: str
    key: str
    template: str

    def cell(self, result: Result) -> str:
        return self.template.format(result[self.key]) if self.key in result else "-"


@dataclass(frozen=True)
class Table(Generic[Arena]):
    title: str
    columns: list[Column]
    measure: Callable[[Arena, Workload, Path], Result]  # The path is an empty scratch folder.
    summarize: Callable[[Arena, list[Result]], list[str]] = lambda _arena, _results: []  # Notes to go below.

    def fill(self, arena: Arena, workloads: dict[str, Workload]) -> list[Result]:
        if not workloads:
            return []
        headings = [*(column.heading for column in self.columns), "met"]
        name_width = max(map(len, ["workload", *workloads]))
        widths = [max(len(heading), 6) for heading in headings]

        def print_row(name: str, cells: Iterable[str]) -> None:
            padded = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
            print("|", " | ".join([name.ljust(name_width), *padded]), "|", flush=True)

        print(f"\n### {self.title}, {arena.caption}\n")
        print_row("workload", headings)
        print_row("-" * name_width, (":".rjust(width, "-") for width in widths))
        results, notes = [], []
        for name, workload in workloads.items():
            try:
                result = {"workload": name} | self._try_measure(arena, workload)
            except LeftOut as reason:
                notes.append(f"{name} is left out: {reason}.")
                continue
            print_row(name, [*(column.cell(result) for column in self.columns), verdict(result)])
            results.append(result)
        if notes := self.summarize(arena, results) + notes:
            print("", *(f"- {note}" for note in notes), sep="\n", flush=True)
        return results

    def _try_measure(self, arena: Arena, workload: Workload) -> Result:
        with tempfile.TemporaryDirectory(prefix="scull-benchmark-") as scratch:
            try:
                return self.measure(arena, workload, Path(scratch))
            except ScullError as error:
                print(error, file=sys.stderr)
                return {"error": str(error), "met": False}
