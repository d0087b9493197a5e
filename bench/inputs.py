"""The benchmark's models. They are written in the syntax that Arm's translator reads."""

import random

IMAGE = "tensor<1x8x8x4xf32>"
ONE = "tensor<1xf32>"
SHAPE = "!tosa.shape<1>"


def long_graph(path, count, varied=False):
    """Layers of ten operations, each with its own small constant, as exporters write them.

    If `varied`, each layer adds one to the batch, so that no two have a type in common.
    """

    def image_at(n):
        return f"tensor<{1 + varied * n // 10}x8x8x4xf32>"

    with open(path, "w") as out:
        out.write(f"func.func @main(%v0: {IMAGE}) -> {image_at(count)} {{\n")
        for name, value, type in (
            ("zp", "0.0", ONE),
            ("shift", "0", "tensor<1xi8>"),
            ("w", "0.25", "tensor<4x1x1x4xf32>"),
        ):
            out.write(f"  %{name} = tosa.const values(dense<{value}> : {type}) : () -> {type}\n")
        for n in range(0, count, 10):
            v = [f"%v{n + i}" for i in range(11)]
            image = image_at(n)
            unary, binary = f"({image}) -> {image}", f"({image}, {image}) -> {image}"
            growing = f"tosa.concat {v[9]}, %v0 axis(0) : ({image}, {IMAGE}) -> {image_at(n + 10)}"
            out.write(f"""\
  {v[1]} = tosa.const values(dense<[{n}.0, 0.5, -1.5, 2.0]> : tensor<4xf32>) : () -> tensor<4xf32>
  {v[2]} = tosa.conv2d {v[0]}, %w, {v[1]}, %zp, %zp pad([0, 0, 0, 0]) stride([1, 1]) \
dilation([1, 1]) acc_type(f32) \
: ({image}, tensor<4x1x1x4xf32>, tensor<4xf32>, {ONE}, {ONE}) -> {image}
  {v[3]} = tosa.clamp {v[2]} min_val(0.0 : f32) max_val(6.0 : f32) : {unary}
  {v[4]} = tosa.sigmoid {v[3]} : {unary}
  {v[5]} = tosa.mul {v[3]}, {v[4]}, %shift : ({image}, {image}, tensor<1xi8>) -> {image}
  {v[6]} = tosa.transpose {v[5]} perms([0, 2, 1, 3]) : {unary}
  {v[7]} = tosa.add {v[6]}, {v[0]} : {binary}
  {v[8]} = tosa.tanh {v[7]} : {unary}
  {v[9]} = tosa.sub {v[7]}, {v[8]} : {binary}
  {v[10]} = {growing if varied else f"tosa.abs {v[9]} : {unary}"}
""")
        out.write(f"  return %v{count} : {image_at(count)}\n}}\n")


def shrinking_graph(path, count):
    """A chain of slices, each shorter than the last, so that no two operations are alike."""
    length = count // 4 + 1

    def row(size):
        return f"tensor<{size}xf32>"

    def shape(name, value):
        values = f"values(dense<{value}> : tensor<1xindex>)"
        return f"  %{name} = tosa.const_shape {values} : () -> {SHAPE}\n"

    with open(path, "w") as out:
        out.write(f"func.func @main(%v0: {row(length)}) -> {row(1)} {{\n" + shape("start", 0))
        for n in range(1, length):
            before, after = row(length - n + 1), row(length - n)
            out.write(f"""\
{shape(f"size{n}", length - n)}\
  %s{n} = tosa.slice %v{n - 1}, %start, %size{n} : ({before}, {SHAPE}, {SHAPE}) -> {after}
  %t{n} = tosa.tanh %s{n} : ({after}) -> {after}
  %v{n} = tosa.add %s{n}, %t{n} : ({after}, {after}) -> {after}
""")
        out.write(f"  return %v{length - 1} : {row(1)}\n}}\n")


def heavy_graph(path, megabytes, random_bytes=None):
    """A chain of matrix products, with 4 MB of random weights each."""
    row, matrix, count = "tensor<1x1x1000xf32>", "tensor<1x1000x1000xf32>", megabytes // 4
    random_bytes = random_bytes or random.Random(0).randbytes
    with open(path, "w") as out:
        out.write(f"func.func @main(%v0: {row}) -> {row} {{\n")
        out.write(f"  %zp = tosa.const values(dense<0.0> : {ONE}) : () -> {ONE}\n")
        for n in range(count):
            out.write(f'  %w{n} = tosa.const values(dense<"0x')
            out.writelines(random_bytes(40_000).hex().upper() for _ in range(100))
            out.write(f'"> : {matrix}) : () -> {matrix}\n')
            types = f"({row}, {matrix}, {ONE}, {ONE}) -> {row}"
            out.write(f"  %v{n + 1} = tosa.matmul %v{n}, %w{n}, %zp, %zp : {types}\n")
        out.write(f"  return %v{count} : {row}\n}}\n")
