import json
from pathlib import Path

import paddle

from language_model import assert_samples_with_top_p, export


def as_top_p_sampling(item):
    """Paddle writes that op only where it has a GPU, so multinomial(x * ps) has stood in for it."""
    ops = item.get("ops", [])
    for product, op in zip(ops, ops[2:], strict=False):
        if op["#"] != "1.multinomial":
            continue
        [ids] = op["O"]
        out, scores, top = (
            {"%": 10_000 + i, "TT": like["TT"]} for i, like in enumerate([*product["O"] * 2, ids])
        )
        attrs = {"seed": ("0.a_i64", -1), "k": ("0.a_i32", 0), "mode": ("0.a_str", "truncated")}
        op |= {
            "#": "1.top_p_sampling",
            "I": [*product["I"], {"%": 0}, {"%": 0}],
            "O": [out, ids, scores, top],
        }
        op["A"] = [{"N": name, "AT": {"#": kind, "D": value}} for name, (kind, value) in attrs.items()]
    return item


def test_a_language_model_samples_in_a_loop():
    table = export(lambda probabilities, ps: paddle.multinomial(probabilities * ps))
    model = Path("model.json")
    model.write_text(json.dumps(json.loads(model.read_text(), object_hook=as_top_p_sampling)))
    assert_samples_with_top_p(model, table)
