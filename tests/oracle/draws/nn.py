from draws import FLOATS, NUMBERS, draws


def lookup(g, op_type, dtype, ids_shape, ids_dtype):
    height = g.size()
    ids = g.rng.integers(0, height, ids_shape).astype(ids_dtype)
    inputs = {
        "W": g.tensor([height, g.size()], dtype, levels=0),
        "Ids": g.feed(ids, g.lod(len(ids), g.integer(0, 2))),
    }
    g.op(op_type, inputs, padding_idx=g.pick(-1, int(ids.flat[0])))


@draws(*FLOATS)
def lookup_table(g, dtype):
    lookup(g, "lookup_table", dtype, [*g.shape(1, 2), 1], "int64")


@draws(*FLOATS)
def lookup_table_v2(g, dtype):
    lookup(g, "lookup_table_v2", dtype, g.shape(1, 3), g.pick("int32", "int64"))


def activation_input(g, dtype):
    """Values that may be large enough to saturate."""
    shape = g.shape(1, 4)
    return g.feed(g.values(shape, dtype) * g.pick(0.01, 1, 30), g.lod(shape[0], g.integer(0, 1)))


@draws(*FLOATS)
def relu(g, dtype):
    g.op("relu", {"X": activation_input(g, dtype)})


@draws(*FLOATS)
def tanh(g, dtype):
    g.op("tanh", {"X": activation_input(g, dtype)})


@draws(*FLOATS)
def softmax(g, dtype):
    x = activation_input(g, dtype)
    g.op("softmax", {"X": x}, axis=g.axis(len(x.shape)))


@draws(*FLOATS, mode=("test", "fixed_seed", "seed_tensor"))
def dropout(g, dtype, mode):
    inputs = {"X": g.tensor(g.shape(2, 3), dtype)}  # In test mode, Paddle fails on a vector.
    if mode == "seed_tensor":
        inputs["Seed"] = g.setting(g.integer(1, 10**6))
    g.op(
        "dropout",
        inputs,
        ["Out"] if mode == "test" else ["Out", "Mask"],
        unchecked=["Mask"] if mode == "test" else [],
        dropout_prob=g.pick(0.0, 0.1, 0.5, 0.5, 0.9, 1.0),
        dropout_implementation=g.pick("downgrade_in_infer", "upscale_in_train"),
        is_test=mode == "test",
        fix_seed=mode == "fixed_seed",
        seed=g.integer(1, 10**6),
    )


@draws(*FLOATS)
def sigmoid(g, dtype):
    g.op("sigmoid", {"X": activation_input(g, dtype)})


@draws(*FLOATS)
def sqrt(g, dtype):
    shape = g.shape(1, 3)
    g.op("sqrt", {"X": g.feed(abs(g.values(shape, dtype)), g.lod(shape[0], g.integer(0, 1)))})


@draws(*NUMBERS)
def square(g, dtype):
    g.op("square", {"X": g.tensor(g.shape(0, 3), dtype)})


@draws(*FLOATS, gradient=False)
def sign(g, dtype):
    g.op("sign", {"X": g.feed(g.values(g.shape(1, 3), dtype).round())})
