"""Long graphs for the optimizer's benchmark. Each writer takes a path and a number of operators."""

IMAGE, NCHW = "tensor<1x4x4x2xf32>", "tensor<1x2x4x4xf32>"
CHANNELS, SCALAR = "tensor<1x2x1x1xf32>", "tensor<1xf32>"


class Writer:
    """Writes one function of an NCHW input. Each method gives the name of its result."""

    def __init__(self):
        self.lines = []
        self.shift = self.constant("0", "tensor<1xi8>")
        self.zero = self.constant("0.0", SCALAR)

    def line(self, text):
        self.lines.append(f"  %{len(self.lines)} = {text}\n")
        return f"%{len(self.lines) - 1}"

    def constant(self, values, type):
        return self.line(f'"tosa.const"() <{{values = dense<{values}> : {type}}}> : () -> {type}')

    def channels(self):
        """No two are equal."""
        return self.constant(f"[[[[1.{len(self.lines)}1]], [[0.5]]]]", CHANNELS)

    def unary(self, kind, x, type=NCHW):
        return self.line(f"tosa.{kind} {x} : ({type}) -> {type}")

    def binary(self, kind, x, y, y_type=NCHW):
        shift = (f", {self.shift}", ", tensor<1xi8>") if kind == "mul" else ("", "")
        return self.line(f"tosa.{kind} {x}, {y}{shift[0]} : ({NCHW}, {y_type}{shift[1]}) -> {NCHW}")

    def to_nhwc(self, x):
        perms = "{perms = array<i32: 0, 2, 3, 1>}"
        return self.line(f"tosa.transpose {x} {perms} : ({NCHW}) -> {IMAGE}")

    def to_nchw(self, x):
        perms = "{perms = array<i32: 0, 3, 1, 2>}"
        return self.line(f"tosa.transpose {x} {perms} : ({IMAGE}) -> {NCHW}")

    def convolution(self, x):
        types = f"{IMAGE}, tensor<2x1x1x2xf32>, tensor<2xf32>, {SCALAR}, {SCALAR}"
        weights = self.constant(f"0.{len(self.lines)}1", "tensor<2x1x1x2xf32>")
        bias = self.constant("0.25", "tensor<2xf32>")
        window = (
            "dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"
        )
        operands = f"{self.to_nhwc(x)}, {weights}, {bias}, {self.zero}, {self.zero}"
        attributes = f"{{acc_type = f32, {window}}}"
        return self.to_nchw(
            self.line(f"tosa.conv2d {operands} {attributes} : ({types}) -> {IMAGE}")
        )

    def save(self, path, result):
        header = f"func.func @main(%x: {NCHW}) -> {NCHW} {{\n"
        path.write_text(f"{header}{''.join(self.lines)}  return {result} : {NCHW}\n}}\n")


def residual_network(path, count):
    """As torch-mlir writes one. The residuals join all layers into one cluster."""
    writer, x = Writer(), "%x"
    while len(writer.lines) < count:
        y = writer.convolution(x)
        for kind in "sub", "mul", "add":
            y = writer.binary(kind, y, writer.channels(), CHANNELS)
        x = writer.unary("tanh", writer.binary("add", x, y))
    writer.save(path, x)


def transposes(path, count):
    """Each pair cancels, and joins two clusters."""
    writer, x = Writer(), "%x"
    while len(writer.lines) < count:
        x = writer.unary("tanh", writer.to_nchw(writer.unary("sigmoid", writer.to_nhwc(x), IMAGE)))
    writer.save(path, x)


def constants(path, count):
    """One long computation of constants, with every tenth result in use."""
    writer, x = Writer(), "%x"
    constant = writer.constant("0.5", NCHW)
    while len(writer.lines) < count:
        for _ in range(5):
            constant = writer.binary("sub", constant, writer.channels(), CHANNELS)
        x = writer.unary("tanh", writer.binary("add", x, constant))
    writer.save(path, x)


def fan_out(path, count):
    """One tensor has a third of all operators as its users."""
    writer, total = Writer(), "%x"
    shared = writer.convolution("%x")
    while len(writer.lines) < count:
        total = writer.binary(
            "add", total, writer.binary("mul", shared, writer.channels(), CHANNELS)
        )
    writer.save(path, total)


WRITERS = {
    writer.__name__.replace("_", " "): writer
    for writer in (residual_network, transposes, constants, fan_out)
}
