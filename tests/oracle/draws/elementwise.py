import functools

import numpy as np

from draws import FLOATS, NUMBERS, draws, refusals, with_ones

INTEGERS = ("int8", "uint8", "int16", "int32", "int64")

# Each turns normal values into ones that a function is defined for, and well conditioned at.
DOMAINS = {
    "near_zero": lambda x: x,
    "wide": lambda x: x * 6,
    "above_one": lambda x: abs(x) * 3 + 1.125,
    "fraction": lambda x: 0.5 + 0.45 * np.tanh(x),
    "quarters": lambda x: np.round(x * 8) / 4,  # Right on the kinks and the ties.
}

# The domain, and the attributes' values beside their defaults.
# Paddle ignores those of hard_swish, relu6 and swish.
FUNCTIONS = {
    "abs": ("quarters", {}),
    "brelu": ("quarters", {"t_min": -0.5, "t_max": 1.25}),
    "celu": ("wide", {"alpha": 2.5}),
    "elu": ("wide", {"alpha": 2.5}),
    "gelu": ("wide", {"approximate": True}),
    "hard_shrink": ("quarters", {"threshold": 1.25}),
    "hard_sigmoid": ("wide", {"slope": 0.125, "offset": 0.25}),
    "leaky_relu": ("quarters", {"alpha": 1.5}),
    "logit": ("fraction", {"eps": 0.25}),
    "mish": ("wide", {"threshold": 2.0}),
    "selu": ("wide", {"scale": 1.5, "alpha": 0.75}),
    "soft_relu": ("wide", {"threshold": 3.0}),
    "softplus": ("wide", {"beta": 2.0, "threshold": 3.0}),
    "softshrink": ("quarters", {"lambda": 1.25}),
    "stanh": ("wide", {"scale_a": 0.25, "scale_b": -2.0}),
    "thresholded_relu": ("quarters", {"threshold": -0.5}),
}
for domain, names in {
    "near_zero": "cosh erf exp expm1 sinh",
    "wide": "asinh atan cos hard_swish logsigmoid relu6 silu sin softsign swish tanh_shrink",
    "above_one": "acosh log log10 log1p log2 reciprocal rsqrt",
    "fraction": "acos asin atanh tan",
    "quarters": "ceil floor round trunc",
}.items():
    FUNCTIONS |= dict.fromkeys(names.split(), (domain, {}))

TAKE_INTEGERS = ("abs", "exp", "expm1", "log", "log10", "log1p", "log2", "trunc")


def within(g, domain, shape, dtype, levels=None):
    variable = g.tensor(shape, dtype, levels)
    g.feeds[variable.name] = np.asarray(DOMAINS[domain](g.values(shape, "float64")), dtype)
    return variable


def function(op_type, g, dtype):
    domain, attrs = FUNCTIONS[op_type]
    # Paddle's gradient rounds the product of selu's two defaults to float32.
    if (op_type, dtype) != ("selu", "float64") and g.coin():
        attrs = {}
    g.op(op_type, {"X": within(g, domain, g.shape(0, 3), dtype)}, **attrs)


for name in FUNCTIONS:
    draws(*(NUMBERS if name in TAKE_INTEGERS else FLOATS), name=name)(functools.partial(function, name))


@draws(*NUMBERS, source=("attribute", "tensor"))
def pow_(g, dtype, source):
    factor = g.pick(0.0, 2.0, 3.0, 2.5, -0.5 if dtype in FLOATS else 5.0)
    inputs = {"X": within(g, "above_one", g.shape(0, 3), dtype)}
    if source == "tensor":
        inputs["FactorTensor"], factor = g.setting(factor, "float32"), 1.0
    g.op("pow", inputs, factor=factor)


@draws(*FLOATS, mode=("all", "channel", "element"))
def prelu(g, dtype, mode):
    shape, layout = g.shape(2, 4), g.pick("NCHW", "NHWC")
    channels = shape[1 if layout == "NCHW" else -1]
    slopes = {"all": [1], "channel": [channels], "element": [1, *shape[1:]]}[mode]
    inputs = {"X": within(g, "quarters", shape, dtype), "Alpha": g.tensor(slopes, dtype, levels=0)}
    g.op("prelu", inputs, mode=mode, data_format=layout)


@refusals
def wrong_prelu(g):
    shape, attrs = g.pick(
        ([2, 3], {"mode": "rows"}),
        ([3], {"mode": "channel"}),
        ([2, 3], {"mode": "channel", "data_format": "CHWN"}),
    )
    g.op("prelu", {"X": g.tensor(shape, "float32"), "Alpha": g.tensor([3], "float32")}, **attrs)


def pair(g, dtype, domain=None):
    shape = g.shape(0, 4)
    x, y = [g.pick(shape, with_ones(g, shape)), with_ones(g, shape[g.integer(0, len(shape)) :])][
        :: g.pick(1, -1)
    ]
    make = functools.partial(within, g, domain) if domain else g.tensor
    # A LoD cannot survive a broadcast over its rows.
    return {"X": make(x, dtype, None if x == shape else 0), "Y": make(y, dtype, 0)}


@draws(*NUMBERS)
def elementwise_pow(g, dtype):
    inputs = pair(g, dtype, "above_one")
    g.feeds[inputs["Y"].name] %= 4
    g.op("elementwise_pow", inputs)


def division(op_type, g, dtype):
    inputs = pair(g, dtype)
    divisors = g.feeds[inputs["Y"].name]
    divisors[abs(divisors) < 0.3] = -2
    g.op(op_type, inputs)


def extreme_number(op_type, g, dtype, operands):
    shape = g.shape(1, 3)
    inputs = (
        pair(g, dtype)
        if operands == "broadcast"
        else {slot: within(g, "quarters", shape, dtype) for slot in "XY"}
    )
    if dtype in FLOATS:
        for values in (g.feeds[variable.name] for variable in inputs.values()):
            values[values > 1] = np.nan
    g.op(op_type, inputs)


def relation(op_type, g, dtype):
    g.op(op_type, pair(g, dtype, "quarters" if dtype in FLOATS else None))


def negation(op_type, g, dtype):
    x = g.tensor(g.shape(0, 3), dtype)
    g.feeds[x.name] = np.where(g.values(x.shape, "bool"), g.feeds[x.name], np.zeros((), dtype))
    g.op(op_type, {"X": x})


def classification(op_type, g, dtype):
    x = g.tensor(g.shape(1, 3), dtype)
    if dtype in FLOATS:
        g.feeds[x.name] *= g.rng.choice([1, np.inf, np.nan], x.shape).astype(dtype)
    g.op(op_type, {"X": x})


for build, names, dtypes in (
    (division, "elementwise_mod elementwise_floordiv", NUMBERS),
    (
        relation,
        "equal not_equal less_than less_equal greater_than greater_equal",
        (*FLOATS, "bool", *INTEGERS),
    ),
    (relation, "logical_and logical_or logical_xor", (*NUMBERS, "bool", "int8")),
    (relation, "bitwise_and bitwise_or bitwise_xor", ("bool", *INTEGERS)),
    (negation, "logical_not", (*NUMBERS, "bool", "int8")),
    (negation, "bitwise_not", ("bool", *INTEGERS)),
    (classification, "isfinite_v2 isinf_v2 isnan_v2", NUMBERS),
):
    for name in names.split():
        draws(*dtypes, name=name, gradient=False)(functools.partial(build, name))

for name in "elementwise_fmax", "elementwise_fmin":
    draws(*NUMBERS, name=name, operands=("alike", "broadcast"))(functools.partial(extreme_number, name))


@draws(*NUMBERS, gradient=False, name="less_equal", alignment=("axis",))
def comparison_at_axis(g, dtype, alignment):
    size = g.size()
    g.op("less_equal", {"X": g.tensor([size, size], dtype), "Y": g.tensor([size], dtype)}, **{alignment: 0})


@draws(*NUMBERS)
def where(g, dtype):
    shape = g.shape(0, 3)
    g.op(
        "where",
        {"Condition": g.tensor(shape, "bool"), "X": g.tensor(shape, dtype), "Y": g.tensor(shape, dtype)},
    )


@refusals
def wrong_pair(g):
    op_type = g.pick("equal", "less_than", "logical_and", "bitwise_or", "elementwise_pow", "elementwise_mod")
    g.op(op_type, {"X": g.tensor([2, 3], "int64"), "Y": g.tensor([2], "int64")})


@refusals
def wrong_where(g):
    condition, y = g.pick(([3], [2, 3]), ([2, 3], [1, 3]))
    inputs = {"X": g.tensor([2, 3], "float32"), "Y": g.tensor(y, "float32")}
    g.op("where", inputs | {"Condition": g.tensor(condition, "bool")})
