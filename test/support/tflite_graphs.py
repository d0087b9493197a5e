"""Small .tflite models of several operators or subgraphs, and with unusual weights."""

import numpy as np
from tflite_files import Subgraph, Tensor, constant, model

ONE_STEP = {"stride_w": 1, "stride_h": 1}


def integers(*shape, reach=127, seed=0):
    return np.random.default_rng(seed).integers(-reach, reach, shape, np.int8, endpoint=True)


def classifier(last="SOFTMAX", batch=1):
    """It takes bytes, and its batch is dynamic. `last` makes its first output."""

    def tensor(name, type, shape, *encoding):
        return Tensor(type, (batch, *shape), *encoding, name=name, signature=(-1, *shape))

    g = Subgraph([image := tensor("serving_default_image:0", "uint8", (6, 6, 3), 2**-7, 128)])
    x = g.add("QUANTIZE", [image], tensor("signed", "int8", (6, 6, 3), 2**-7, 0))
    scales = np.float32([0.002, 0.003, 0.004, 0.005])
    layer = (
        constant(integers(4, 3, 3, 3), None, scales),
        constant([9, -700, 0, 80], None, scales / 128),
    )
    features = tensor("conv/Relu;conv/BiasAdd,1", "int8", (6, 6, 4), 0.01, -128)
    g.add("CONV_2D", [x, *layer], features, "Conv2D", activation=1, **ONE_STEP)
    x = g.add(
        "MEAN", [features, constant([1, 2])], tensor("größe", "int8", (4,), 0.004, -128), "Reducer"
    )
    logits = tensor("logits", "int8", (5,), 0.02, 7)
    g.add(
        "FULLY_CONNECTED", [x, constant(integers(5, 4), None, 0.02), None], logits, "FullyConnected"
    )
    options = {"table": "Softmax", "beta": 1.0} if last == "SOFTMAX" else {}
    g.outputs = [
        g.add(last, [logits], tensor("scores", "int8", (5,), 2**-8, -128), **options),
        features,
    ]
    return model(g, signatures=[("serving_default", 0, ["image"], ["classes", "features"])])


def _adding(g, x, y, name="ADD"):
    return g.add(name, [x, y], Tensor(x.type, x.shape), name.title())


def _floats(name=None):
    return Tensor("float32", (3,), name=name)


def branch(condition=None):
    """Whether to add or to multiply is an input, unless `condition` is given."""
    flag = Tensor("bool", (1,), name="adds") if condition is None else constant([condition])
    main = Subgraph([x := _floats("x"), *[flag] * (condition is None)])
    operands = [flag, x, constant([2.0, -3.0, 0.5])]
    main.outputs = [main.add("IF", operands, _floats("y"), "If", then_subgraph=1, else_subgraph=2)]
    sides = [Subgraph([_floats(), _floats()]) for _ in range(2)]
    for side, name in zip(sides, ("ADD", "MUL"), strict=True):
        side.outputs = [_adding(side, *side.inputs, name)]
    return model(main, *sides)


def loop(trips=None, body_operator="ADD"):
    """It adds a constant to `x`, that many times or as often as an input says."""

    def state():
        return [Tensor("int32"), Tensor("int32"), _floats(), _floats()]

    count = Tensor("int32", name="trips") if trips is None else constant(trips)
    main = Subgraph([x := _floats("x"), *[count] * (trips is None)])
    start = [constant(0), count, x, constant([1.0, -2.0, 0.25])]
    main.outputs = [main.add("WHILE", start, state(), "While", cond_subgraph=1, body_subgraph=2)[2]]
    condition, body = Subgraph(state()), Subgraph(state())
    condition.outputs = [condition.add("LESS", condition.inputs[:2], Tensor("bool"))]
    trip, limit, total, step = body.inputs
    total = body.add(body_operator, [total, step], _floats("total"), "Add")
    body.outputs = [_adding(body, trip, constant(1)), limit, total, step]
    return model(main, condition, body)


def composite():
    main = Subgraph([x := _floats("x")])
    options = {"table": "StableHLOComposite", "decomposition_subgraph": 1}
    main.outputs = [main.add("STABLEHLO_COMPOSITE", [x], _floats("y"), **options)]
    inner = Subgraph([_floats()])
    inner.outputs = [_adding(inner, *inner.inputs * 2, "MUL")]
    return model(main, inner)


def two_signatures():
    graphs = [Subgraph([_floats(f"{key}_x:0")]) for key in ("twice", "square")]
    for g, name in zip(graphs, ("ADD", "MUL"), strict=True):
        g.outputs = [_adding(g, *g.inputs * 2, name)]
    return model(*graphs, signatures=[("twice", 0, ["x"], ["y"]), ("square", 1, ["x"], ["y"])])


def _handle(g, name):
    return g.add("VAR_HANDLE", [], Tensor("resource"), "VarHandle", shared_name=name)


def _initializer(name, value):
    g = Subgraph()
    g.add("ASSIGN_VARIABLE", [_handle(g, name), value])
    return g


def streaming(first=None):
    """A convolution over a frame and the two before it, which a variable keeps."""

    def frames(count, name):
        return Tensor("int8", (1, count, 1, 4), 0.05, -9, name)

    g = Subgraph([x := frames(1, "frame")])
    if first is not None:
        g.add("CALL_ONCE", [], None, "CallOnce", init_subgraph=1)
    past = g.add("READ_VARIABLE", [handle := _handle(g, "ring")], frames(2, "past"))
    window = g.add("CONCATENATION", [past, x], frames(3, "window"), "Concatenation", axis=1)
    kept = g.add(
        "SLICE", [window, constant([0, 1, 0, 0]), constant([1, 2, 1, 4])], frames(2, "kept")
    )
    g.add("ASSIGN_VARIABLE", [handle, kept])
    layer = constant(integers(2, 3, 1, 4), None, 0.004), constant([50, -50], None, 0.0002)
    y = Tensor("int8", (1, 1, 1, 2), 0.05, 3, "y")
    g.outputs = [g.add("CONV_2D", [window, *layer], y, "Conv2D", padding=1, **ONE_STEP)]
    start = constant(np.full(past.shape, first or 0), "int8", 0.05, -9)
    return model(g, *[_initializer("ring", start)] * (first is not None))


def counter():
    """A branch adds `x` to a variable, whose value is the output."""
    main = Subgraph([x := _floats("x"), flag := Tensor("bool", (1,), name="counts")])
    main.add("CALL_ONCE", [], None, "CallOnce", init_subgraph=3)
    main.add("IF", [flag, x], _floats("unused"), "If", then_subgraph=1, else_subgraph=2)
    main.outputs = [main.add("READ_VARIABLE", [_handle(main, "sum")], _floats("y"))]
    adds, skips = Subgraph([_floats()]), Subgraph([_floats()])
    before = adds.add("READ_VARIABLE", [handle := _handle(adds, "sum")], _floats())
    adds.add("ASSIGN_VARIABLE", [handle, _adding(adds, before, *adds.inputs)])
    for side in adds, skips:
        side.outputs = [side.add("NEG", side.inputs, _floats())]
    return model(main, adds, skips, _initializer("sum", constant([1.0, 2.0, 3.0])))


def narrow_weights(name, bits):
    """Each byte of them holds several, and the last byte is not full."""
    shape, axis, table, options = {
        "FULLY_CONNECTED": ((3, 6), 0, "FullyConnected", {}),
        "CONV_2D": ((3, 3, 1, 3), 0, "Conv2D", ONE_STEP),
        "DEPTHWISE_CONV_2D": (
            (1, 3, 1, 3),
            3,
            "DepthwiseConv2D",
            ONE_STEP | {"depth_multiplier": 1},
        ),
    }[name]
    values = np.resize(np.arange(2**bits)[::-1], np.prod(shape))
    data = np.packbits(values[:, None] >> np.arange(bits) & 1, bitorder="little").tobytes()
    scales = np.float32(0.2 if name == "FULLY_CONNECTED" else [0.1, 0.2, 0.3])
    weights = Tensor(f"int{bits}", shape, scales, data=data, axis=axis)
    g = Subgraph([x := Tensor("int8", (1, 4, 2, 3), 0.05, 4, "x")])
    y = Tensor("int8", (4, 3) if name == "FULLY_CONNECTED" else x.shape, 0.2, -3, "y")
    bias = constant([5, 60, -70], None, scales * np.float32(0.05))
    g.outputs = [g.add(name, [x, weights, bias], y, table, **options)]
    return model(g)


SPARSE_MATRIX = np.float32(integers(6, 8) * np.kron(integers(3, 2, seed=3) > 0, np.ones((2, 4))))


def sparse(block=None, dtype="float32", densifies=True):
    """A dense layer with `SPARSE_MATRIX`, stored by compressed rows of elements or of blocks."""
    height, width = block or (1, 1)
    blocks = SPARSE_MATRIX.reshape(6 // height, height, 8 // width, width).swapaxes(1, 2)
    is_stored = blocks.any(axis=(2, 3))
    starts, columns = np.cumsum([0, *is_stored.sum(axis=1)]), is_stored.nonzero()[1]
    compressed = {
        0: ("b", 1),
        2: ("B", 1),
        3: {0: np.int32(starts)},
        4: ("B", 3),
        5: {0: np.uint8(columns)},
    }
    levels = [{1: ("i", len(blocks))}, compressed, *({1: ("i", size)} for size in block or ())]
    sparsity = {0: np.arange(len(levels), dtype=np.int32), 1: block and np.int32([0, 1]), 2: levels}
    w = Tensor(dtype, (6, 8), name="w", data=blocks[is_stored].astype(dtype), sparsity=sparsity)
    g = Subgraph([x := Tensor("float32", (2, 8), name="x")])
    if densifies:
        w = g.add("DENSIFY", [w], Tensor(dtype, w.shape))
    if dtype != "float32":
        w = g.add("DEQUANTIZE", [w], Tensor("float32", w.shape))
    g.outputs = [
        g.add("FULLY_CONNECTED", [x, w, None], Tensor("float32", (2, 6)), "FullyConnected")
    ]
    return model(g)


def with_float_ends():
    g = Subgraph([x := Tensor("float32", (1, 64), name="x")])
    q = g.add("QUANTIZE", [x], Tensor("int8", x.shape, 0.03, -20, "q"))
    t = g.add("TANH", [q], Tensor("int8", x.shape, 2**-7, 0, "t"))
    g.outputs = [g.add("DEQUANTIZE", [t], Tensor("float32", x.shape, name="y"))]
    return model(g)


def every():
    return [
        *(classifier(), branch(), loop(), loop(3), composite(), two_signatures(), counter()),
        *(streaming(5), narrow_weights("CONV_2D", 4), sparse((2, 4), "float16"), with_float_ends()),
    ]
