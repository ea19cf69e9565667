"""--plugin, and `scull check-op`."""

import re
import shutil

import numpy as np
import pytest

from harness import LIBRARIES, assert_mentions, refusal, report, scull

GAP = LIBRARIES / "libgap.so"
FAULTY = ("--plugin", LIBRARIES / "libfaulty_ops.so")


def verdicts(*words, status=0):
    return {check: verdict["result"] for check, verdict in report("check-op", *words, status=status).items()}


def test_a_plugin_is_found_by_a_bare_name_and_may_be_given_twice():
    shutil.copy(GAP, "gap.so")
    assert report("ops", "gap", "--plugin", "gap.so", "--plugin", "./gap.so")["gap"]["gradient"]


def test_two_plugins_with_one_op_are_refused():
    shutil.copy(GAP, "copy.so")
    assert_mentions(
        refusal("ops", "--plugin", GAP, "--plugin", "copy.so"), "copy.so", "gap is registered twice"
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda library: re.sub(rb"(libscull\.so\.)\d", rb"\g<1>9", library), "built for scull 9."),
        (lambda library: library.replace(b"libscull.so", b"libother.so"), "not linked to libscull"),
        (lambda library: library[: len(library) // 2], "cut short"),
        (lambda library: b"int main() {}\n" * 10, "not a shared library"),
    ],
)
def test_a_library_that_cannot_serve_is_refused(tmp_path, damage, cause):
    (tmp_path / "bad.so").write_bytes(damage(GAP.read_bytes()))
    assert_mentions(refusal("ops", "--plugin", tmp_path / "bad.so"), "bad.so", cause)


def test_gap_passes(monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH")  # The stand-in cannot run a kernel that nvcc compiled.
    found = verdicts("gap", "--plugin", GAP, "--shape", "X=2,3,7,5")
    del found["cuda"]
    assert set(found.values()) == {"passed"}


@pytest.mark.parametrize(
    "line",
    [
        "concat",
        "argsort --attr descending=true --attr axis=0",
        "expand_v2 --shape X=3,1 --attr shape=2,3,4",
        "concat --shape X=2,3 --shape X=2,5 --attr axis=1",
        "sequence_conv --feed ragged.npz --attr contextLength=3 --attr contextStart=-1",
        "sequence_conv --feed words.npz --shape Filter=6,4 --attr contextLength=3",
    ],
)
def test_core_ops_pass_every_check(line):
    words = {"X": np.linspace(-1, 1, 10).reshape(5, 2), "X.lod0": [0, 2, 5]}
    np.savez("words.npz", **words)
    np.savez("ragged.npz", **words, Filter=np.linspace(-1, 2, 24).reshape(6, 4))
    assert set(verdicts(*line.split()).values()) == {"passed"}


@pytest.mark.parametrize(
    "line",
    [
        "log",
        "relu",
        "split --attr num=2 --fetch Out,Out",
        "dropout",
        "where_index",
        "elementwise_div",
        "elementwise_max",
        "conv2d",
    ],
)
def test_other_sound_ops_do_not_fail(line):
    assert verdicts(*line.split())["shape rule"] == "passed"


@pytest.mark.parametrize(
    ("op", "check", "cause"),
    [
        ("forgets_unknown_sizes", "shape rule", "with unknown sizes"),
        ("writes_too_little", "writes", "unwritten"),
        ("writes_too_much", "writes", "writes outside output Out"),
        ("changes_its_input", "writes", "changes input X"),
        ("forgets_other_dtypes", "writes", "was read as float32"),
        ("gradient_writes_too_much", "writes", "writes outside output Out"),
        ("wrong_on_threads", "tuned kernel", "with many more rows"),
        ("wrongly_tuned", "tuned kernel", "elements differ"),
        ("wrong_gradient", "gradient", "finite differences"),
        ("wrong_second_gradient", "second gradient", "finite differences"),
        ("wrong_on_cuda", "cuda", "elements differ"),
    ],
)
def test_each_kind_of_mistake_is_found(op, check, cause):
    found = report("check-op", op, *FAULTY, status=3)
    assert [name for name, verdict in found.items() if verdict["result"] == "failed"] == [check]
    assert cause in found[check]["reason"]


def test_what_is_not_checked_is_said():
    assert re.search(r"cuda +skipped +the op has no CUDA kernel", scull("check-op", "sound", *FAULTY).stdout)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rellu", "unsupported op type: rellu"),
        ("sequence_conv", "contextLength is missing"),
        ("relu --attr slope=1", "relu has no attribute slope"),
        ("concat --attr axis=0.5", "not an integer"),
        ("relu --shape Y=3", "input Y is not supported"),
        ("relu --feed other.npz", "the key 'x' names no input"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(line, cause):
    np.savez("other.npz", x=[1.0])
    assert_mentions(refusal("check-op", *line.split()), cause)
