"""Prints the operator reference, from the registry.

usage: op_reference.py SCULL > docs/operators.md
"""

import json
import subprocess
import sys
import textwrap
from typing import Any

INTRODUCTION = """\
# Operators

`tools/op_reference.py` writes this page from the registry, and `scull ops TYPE` prints the same.
[Paddle's files and answers](paddle.md) lists the rules that all ops share, and where scull differs.

In a slot's name, `?` marks an optional one and `[]` a list. Dtypes are those of the first input.
"""


def describe_slots(slots: list[dict[str, Any]]) -> str:
    return ", ".join(f"`{slot['name']}{'[]' * slot['list']}{'?' * slot['optional']}`" for slot in slots)


def describe_attribute(attribute: dict[str, Any]) -> str:
    default = "required" if attribute["default"] is None else f"`{attribute['default']}`"
    overrides = ", ".join(attribute["overridden_by"])
    return f"| `{attribute['name']}` | {attribute['type']} | {default} | {overrides} |"


def describe_op(name: str, op: dict[str, Any], forward: dict[str, Any] | None) -> str:
    """`forward` is the op whose gradient this one is."""
    lines = [
        f"{'###' if forward else '##'} {name}",
        "",
        textwrap.fill(op["doc"].replace("*", r"\*"), 110),
        "",
        f"- {describe_slots(op['inputs'])} → {describe_slots(op['outputs'])}",
        f"- Dtypes: {', '.join(op['dtypes'])}. Devices: {', '.join(op['devices'])}. "
        f"Gradient: {'yes' if op['gradient'] else 'no'}.",
    ]
    if op["attributes"] and forward and op["attributes"] == forward["attributes"]:
        lines.append("- Takes the forward op's attributes.")
    elif op["attributes"]:
        lines += ["", "| attribute | type | default | overridden by |", "|---|---|---|---|"]
        lines += map(describe_attribute, op["attributes"])
    return "\n".join(lines) + "\n"


def main(scull: str) -> None:
    ops = json.loads(subprocess.run([scull, "ops", "--json"], check=True, stdout=subprocess.PIPE).stdout)
    sections = [
        describe_op(name, op, ops.get(name.removesuffix("_grad")) if name.endswith("_grad") else None)
        for name, op in ops.items()
    ]
    sys.stdout.buffer.write("\n".join([INTRODUCTION, *sections]).encode())


if __name__ == "__main__":
    main(sys.argv[1])
