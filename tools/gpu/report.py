"""The report. It is written anew at each piece of news, so a check that is cut short still leaves one."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "FAILED"
    NOT_RUN = "not run"
    UNFINISHED = "not finished"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    summary: str  # One line.
    details: str = ""  # Markdown.


def quoted(output: str, lines: int = 40) -> str:
    """Both ends of a program's output, as a block of Markdown."""
    kept = [line[:400] for line in output.strip().splitlines()]
    if len(kept) > 2 * lines:
        kept[lines:-lines] = ["..."]
    return "\n".join(f"    {line}" for line in kept)


class Report:
    def __init__(self, path: Path, opening: str, stages: list[str]) -> None:
        self._path, self._opening = path, opening
        self.outcomes = {stage: Outcome(Verdict.NOT_RUN, "not reached") for stage in stages}
        self._seconds = dict.fromkeys(stages, 0.0)
        self._write()

    def record(self, stage: str, outcome: Outcome, seconds: float) -> None:
        self.outcomes[stage], self._seconds[stage] = outcome, seconds
        self._write()

    def _write(self) -> None:
        table = ["| stage | result | seconds | summary |", "|---|---|---:|---|"]
        sections = []
        for stage, outcome in self.outcomes.items():
            table.append(
                f"| {stage} | {outcome.verdict.value} | {self._seconds[stage]:.0f} | {outcome.summary} |"
            )
            if outcome.details:
                sections += [f"## {stage}", outcome.details.rstrip()]
        self._path.write_text("\n\n".join([self._opening, "\n".join(table), *sections]) + "\n", "utf-8")
