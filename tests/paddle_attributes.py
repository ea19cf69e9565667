"""Writes a program that gives each of scull's ops every attribute that the installed Paddle has for it."""

import re
from pathlib import Path

from paddle.base import core
from paddle.base.framework import OpProtoHolder

from harness import report

ZEROS = {
    "int": "INT i: 0",
    "long": "INT i: 0",
    "float": "FLOAT f: 0",
    "double": "FLOAT f: 0",
    "bool": "BOOLEAN b: false",
    "string": 'STRING s: ""',
    "block": "BLOCK block_idx: 0",
}


def assert_all_are_known():
    protos, lines = OpProtoHolder.instance().op_proto_map, []
    for op_type, schema in report("ops").items():
        forward = op_type.removesuffix("_grad")  # A gradient gets the attributes of its op.
        if forward not in protos or forward in ("feed", "fetch", "while", "conditional_block"):
            continue
        names = [attr.name for attr in protos[forward].attrs] + list(core.get_op_extra_attrs(forward))
        # Where scull knows an attribute but ignores it, any value will do.
        attrs = dict.fromkeys([*names, "made_up"], ZEROS["int"])
        attrs |= {attr["name"]: ZEROS.get(attr["type"], "INTS") for attr in schema["attributes"]}
        attrs |= {name: ZEROS["string"] for name in names if name in ("fuse_activation", "output_data_type")}
        attrs |= {name: "INTS" for name in names if name == "fused_reshape2_shape"}
        attrs |= {name: 'STRING s: "NCHW"' for name in names if name == "data_format"}
        fields = [f'attrs {{ name: "{name}" type: {value} }}' for name, value in attrs.items()]
        for side in "inputs", "outputs":
            fields += [f'{side} {{ parameter: "{slot["name"]}" arguments: "x" }}' for slot in schema[side]]
        lines.append(f'ops {{ type: "{op_type}" {" ".join(fields)} }}')
    Path("all.pbtxt").write_text(f"blocks {{ idx: 0 parent_idx: -1 {' '.join(lines)} }}")
    problems = report("inspect", "all.pbtxt")["problems"]
    # Each op's check must get as far as the attribute that is made up, and find no other.
    unknown = [name for text in problems for name in re.findall(r"unknown attribute (\S+)", text)]
    assert unknown == ["made_up"] * len(lines), problems
    assert len(lines) > 300
