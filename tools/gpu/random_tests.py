"""Runs cuda_test, which draws cases of every op: plainly, and under compute-sanitizer."""

import os
import re
import shutil

from bundle import Bundle, Ending, toolkit_folders
from report import Outcome, Verdict, quoted

REFUSALS = r"^=+ .*(Device not supported|Failed to initialize|injection library|before first instrumented).*"
FINDINGS = r"^=+ (Invalid |Program hit |Malloc/Free |Misaligned |Out.of.range |Hardware exception)"
# racecheck is slow, so it watches only scull's kernels that share memory, in the tests that use them most.
RACE_KERNELS = ["--kernel-name", "kns=SortTiles", "--kernel-name", "kns=RunTeams"]
RACE_TESTS = (
    "--gtest_filter=CudaArgsort.*:CudaTopK.*:CudaKernelsAtSize.*:CudaChains.*:CudaSolvers.*:"
    "Ops/*/softmax:Ops/*/mean:Ops/*/layer_norm:Ops/*/sequence_softmax"
)


def judge_tests(ending: Ending) -> Outcome:
    passed = re.search(r"^\[  PASSED  \] ([1-9]\d*) test", ending.output, re.MULTILINE)
    if ending.status == 0 and passed and "[  SKIPPED ]" not in ending.output:
        return Outcome(Verdict.PASSED, f"{passed[1]} tests")
    if ending.status in (0, None) and "[  FAILED  ]" not in ending.output:
        summary = str(ending) if ending.status is None else "some tests did not run"
        return Outcome(Verdict.UNFINISHED, summary, quoted(ending.output))
    return Outcome(Verdict.FAILED, str(ending), quoted(ending.output))


def judge_sanitizer(ending: Ending) -> Outcome:
    if refusal := re.search(REFUSALS, ending.output, re.MULTILINE):
        return Outcome(Verdict.NOT_RUN, refusal[0].lstrip("= "), quoted(ending.output, 10))
    errors = re.findall(r"(?:ERROR|RACECHECK) SUMMARY: (\d+) (?:error|hazard)", ending.output)
    if any(map(int, errors)) or re.search(FINDINGS, ending.output, re.MULTILINE):
        return Outcome(Verdict.FAILED, "it found errors", quoted(ending.output))
    if "[==========]" not in ending.output and ending.status is not None:
        return Outcome(Verdict.NOT_RUN, f"it did not start the tests: {ending}", quoted(ending.output, 10))
    tests = judge_tests(ending)
    if tests.verdict is not Verdict.PASSED:
        return tests
    if not errors:
        return Outcome(Verdict.NOT_RUN, "it gave no summary", quoted(ending.output, 10))
    return Outcome(Verdict.PASSED, f"no errors in {tests.summary}")


def find_sanitizer() -> str | None:
    folders = [str(toolkit / part) for toolkit in toolkit_folders() for part in ("bin", "compute-sanitizer")]
    return shutil.which("compute-sanitizer", path=os.pathsep.join([*os.get_exec_path(), *folders]))


def run_tests(bundle: Bundle, deadline: float) -> Outcome:
    return judge_tests(bundle.run([bundle.cuda_test, "--gtest_color=no"], deadline))


def run_sanitizer(bundle: Bundle, tool: str, deadline: float) -> Outcome:
    if bundle.rehearsal:
        return Outcome(Verdict.NOT_RUN, "it needs a GPU")
    if not (sanitizer := find_sanitizer()):
        return Outcome(Verdict.NOT_RUN, "it is neither on the PATH nor in a CUDA toolkit's folder")
    # scull turns a failed API call into an error of its own, and libraries probe with calls that may fail.
    flags = ["--tool", tool, "--report-api-errors", "no", "--error-exitcode", "99"]
    tests = [bundle.cuda_test, "--gtest_color=no"]
    watched = [*RACE_KERNELS, *tests, RACE_TESTS] if tool == "racecheck" else tests
    return judge_sanitizer(bundle.run([sanitizer, *flags, *watched], deadline))
