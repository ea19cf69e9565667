"""Literal arrays as each version of Paddle spells them."""

from pathlib import Path

import numpy as np
import pytest

from harness import assert_same, outputs
from scorer import program, var

SPELLINGS = {
    "2.6": 'name: "fp32_values" type: FLOATS floats: [1.5, -2]',
    "3.x": 'name: "values" type: SCALARS scalars { type: FLOAT64 r: 1.5 } scalars { type: FLOAT64 r: -2 }',
}


@pytest.mark.parametrize("version", SPELLINGS)
def test_assign_value(version):
    attrs = ['name: "shape" type: INTS ints: [2]', 'name: "dtype" type: INT i: 5', SPELLINGS[version]]
    fields = " ".join(f"attrs {{ {attr} }}" for attr in attrs)
    literal = f'ops {{ type: "assign_value" outputs {{ parameter: "Out" arguments: "y" }} {fields} }}'
    Path("literal.pbtxt").write_text(program([], [var("y"), literal], ["y"]))
    assert_same(outputs("literal.pbtxt"), {"y": np.float32([1.5, -2])})
