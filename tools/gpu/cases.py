"""Runs the stored cases on the device, against the results that the CPU gives on the same machine."""

import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from bundle import ROOT, Bundle, Ending
from report import Outcome, Verdict, quoted

MOST_WORKERS = 8  # Each holds some 500 MB of the card, and the driver starts them largely one at a time.


@dataclass(frozen=True)
class Case:
    name: str
    folder: str
    model: str
    rtol: float
    atol: float

    @property
    def error_file(self) -> Path:
        return ROOT / self.folder / "error.txt"

    def arguments(self, device: str) -> list[object]:
        return [
            ROOT / self.model,
            "--feed",
            ROOT / self.folder / "inputs.npz",
            "--device",
            device,
            "--threads=2",
        ]


def list_cases(bundle: Bundle) -> list[Case]:
    return [Case(**fields) for fields in bundle.manifest["cases"]]


def trouble(device: str, ending: Ending) -> Outcome:
    verdict = Verdict.UNFINISHED if ending.status is None else Verdict.FAILED
    return Outcome(verdict, f"{device}: {ending}", quoted(ending.output, lines=4))


def check_refusal(case: Case, ending: Ending) -> Outcome:
    if ending.status != 1:
        return trouble("the device should refuse it", ending)
    # A case is named after its op, so its path must not count as naming the op.
    message = ending.output.replace(str(ROOT / case.folder), "").lower()
    fragments = map(str.strip, case.error_file.read_text("utf-8").splitlines())
    if absent := [fragment for fragment in fragments if fragment.lower() not in message]:
        return Outcome(Verdict.FAILED, f"the message lacks {absent}", quoted(ending.output, lines=4))
    return Outcome(Verdict.PASSED, "")


def check_case(bundle: Bundle, case: Case, results: Path, deadline: float) -> Outcome:
    def run(device: str, *flags: object) -> Ending:
        return bundle.run([bundle.scull, "run", *case.arguments(device), *flags], deadline)

    if monotonic() >= deadline:
        return Outcome(Verdict.UNFINISHED, "no time was left")
    if case.error_file.exists():
        return check_refusal(case, run("cuda"))
    on_cpu = run("cpu", "--out", results)
    if on_cpu.status == 1:
        return Outcome(Verdict.NOT_RUN, "the CPU refuses it", quoted(on_cpu.output, lines=1))
    if on_cpu.status != 0:
        return trouble("the CPU", on_cpu)
    on_device = run("cuda", "--expect", results, f"--rtol={case.rtol}", f"--atol={case.atol}")
    return Outcome(Verdict.PASSED, "") if on_device.status == 0 else trouble("the device", on_device)


def summarize(outcomes: dict[str, Outcome], total: int) -> Outcome:
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    counts[Verdict.UNFINISHED] += total - len(outcomes)
    summary = ", ".join(f"{counts[verdict]} {verdict.value}" for verdict in Verdict if counts[verdict])
    details = [
        f"`{name}` {verdict.value}: {outcome.summary}\n\n{outcome.details}".rstrip()
        for verdict in (Verdict.FAILED, Verdict.UNFINISHED, Verdict.NOT_RUN)
        for name, outcome in outcomes.items()
        if outcome.verdict is verdict
    ]
    if counts[Verdict.FAILED]:
        overall = Verdict.FAILED
    else:
        overall = Verdict.PASSED if counts[Verdict.PASSED] == total else Verdict.UNFINISHED
    return Outcome(overall, f"of {total}: {summary}", "\n\n".join(details))


def check_cases(bundle: Bundle, deadline: float, progress: Callable[[Outcome], None]) -> Outcome:
    cases = list_cases(bundle)
    outcomes: dict[str, Outcome] = {}

    def check(index: int) -> Outcome:
        return check_case(bundle, cases[index], bundle.scratch / f"{index}.npz", deadline)

    with ThreadPoolExecutor(min(MOST_WORKERS, len(os.sched_getaffinity(0)))) as pool:
        for case, outcome in zip(cases, pool.map(check, range(len(cases))), strict=True):
            outcomes[case.folder if case.name in outcomes else case.name] = outcome
            progress(summarize(outcomes, len(cases)))
    return summarize(outcomes, len(cases))
