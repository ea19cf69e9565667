from draws import NUMBERS, draws


@draws(*NUMBERS, gradient=False)
def is_empty(g, dtype):
    g.op("is_empty", {"X": g.tensor([*g.shape(0, 2), g.pick(0, 2)], dtype, levels=0)})


@draws(*NUMBERS, gradient=False, name="print")
def print_(g, dtype):
    g.op("print", {"In": g.tensor(g.shape(1, 3), dtype)}, first_n=-1, message="x", summarize=3)
