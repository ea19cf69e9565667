"""The manual against the product."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, SCULL
from package.consumer import BUILD, PROJECTS, call, compile_with_pkg_config, install, unless_sanitized


def test_operator_reference_is_current():
    generated = subprocess.run(
        [sys.executable, ROOT / "tools/op_reference.py", SCULL], capture_output=True, check=True
    )
    assert generated.stdout == (ROOT / "docs/operators.md").read_bytes()


def test_command_reference_examples_run(tmp_path):
    subprocess.run([SCULL.with_name("five_ops"), tmp_path / "build/demo"], capture_output=True, check=True)
    examples = re.findall(r"^    scull (.*)$", (ROOT / "docs/cli.md").read_text(), re.MULTILINE)
    assert {example.split()[0] for example in examples} == {
        "run",
        "bench",
        "profile",
        "train",
        "eval",
        "inspect",
        "grad",
        "convert",
        "ops",
        "check-op",
    }
    for example in examples:
        done = subprocess.run([SCULL, *shlex.split(example)], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), example


def code_blocks(language):
    """The page, first line and text of each fenced block."""
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text()
        for found in re.finditer(rf"^ *```{language}\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL):
            yield page.relative_to(ROOT), text.count("\n", 0, found.start(1)) + 1, found[1]


def is_from_an_example(code):
    """Whether these whole lines stand in an example, at any depth of indentation."""
    files = [*(ROOT / "examples").iterdir(), ROOT / "operators/nn/swiglu.cc"]
    examples = [f"\n{file.read_text()}" for file in files if file.is_file()]
    indented = [f"\n{textwrap.indent(textwrap.dedent(code), ' ' * depth)}" for depth in range(12)]
    return any(lines in example for lines in indented for example in examples)


@pytest.fixture
def classifier():
    """The files that the manual's code opens: a text classifier, its inputs and its training data."""
    Path("corpus.txt").write_text("".join(f"{'ab'[i % 2]} w{i} w{i + 1}\n" for i in range(30)))
    call(SCULL.with_name("text_cnn"), "train", "corpus.txt", "MODEL")
    words = {"words": np.array([4, 8, 15, 16, 23]), "words.lod0": [0, 2, 5]}
    np.savez("inputs.npz", **words)
    np.savez("train.npz", **words, label=[0, 1])


def test_an_altered_excerpt_is_noticed():
    line = "if (argc != 4) return 2;\n"
    assert is_from_an_example(line)
    assert not is_from_an_example(line.replace("4", "5"))
    assert not is_from_an_example(line.removeprefix("if "))


@pytest.mark.parametrize("language", ["c", "cuda"])
def test_other_code_is_from_the_examples(language):
    assert [(page, line) for page, line, code in code_blocks(language) if not is_from_an_example(code)] == []


def test_cmake_code_has_only_lines_of_the_examples():
    lines = [line for _, _, code in code_blocks("cmake") for line in code.splitlines(keepends=True)]
    assert lines
    assert [line for line in lines if not is_from_an_example(line)] == []


def test_cpp_code_runs_or_is_from_the_examples(classifier):
    """Each block is the body of a function, and must print what its comments say: `// Prints "this".`"""
    blocks = [block for block in code_blocks("cpp") if not is_from_an_example(block[2])]
    assert len(blocks) > 1
    cases = [
        f'case {i}: {{\n#line {line} "{page}"\n{code}}} break;\n'
        for i, (page, line, code) in enumerate(blocks)
    ]
    Path("blocks.inc").write_text("".join(cases))
    prefix = install(BUILD, "prefix")
    Path("headers.inc").write_text(
        "".join(f"#include <scull/{h.name}>\n" for h in prefix.glob("include/scull/*"))
    )
    program = compile_with_pkg_config(prefix, Path(shutil.copy(PROJECTS / "manual.cc", ".")))

    for i, (page, line, code) in enumerate(blocks):
        printed = call(program, str(i), LD_LIBRARY_PATH=os.environ["LD_LIBRARY_PATH"])
        assert printed.splitlines() == re.findall(r'// Prints "(.*)"', code), f"{page}:{line}"


@unless_sanitized
@pytest.mark.skipif(
    not any(BUILD.glob("python/scull/_core.*.so")) and not os.environ.get("CI"),
    reason="the build has no Python package",
)
def test_python_code_for_paddle_and_for_scull_agrees(classifier):
    def run(code):
        call(sys.executable, "-c", f"{code}np.save('got', probabilities)", PYTHONPATH=str(BUILD / "python"))
        return np.load("got.npy")

    as_paddle, own = (
        code for page, _, code in code_blocks("python") if page.name == "from-paddle-inference.md"
    )
    assert as_paddle.startswith("import scull.as_paddle\n")
    from_paddle = run(as_paddle.removeprefix("import scull.as_paddle\n"))
    assert from_paddle.shape == (2, 2)
    for code in (as_paddle, own):
        np.testing.assert_allclose(run(code), from_paddle, rtol=1e-4)
