"""Runs the files for a board: C by gcc, and .tflite by TFLite Micro, on a stand-in for the driver.

That driver hands each inference to this process, which executes it in the simulator.
"""

import pickle
import struct
import subprocess
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tools import TFLITE_MICRO_PYTHON, run

from tosa_translate.ethos_u.compiled import FAST_SCRATCH, SCRATCH, CompiledModel, Placement
from tosa_translate.ethos_u.simulator import Simulator
from tosa_translate.ethos_u.stream import read_header
from tosa_translate.ir.dtypes import DTYPES
from tosa_translate.ir.graph import TensorType

FIRMWARE = Path(__file__).with_name("firmware")
STRICT = (
    *("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wundef"),
    *("-Wcast-qual", "-Wstrict-prototypes", "-Wmissing-prototypes", "-Werror", f"-I{FIRMWARE}"),
)
C_TYPES = "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"


class Ran(NamedTuple):
    outputs: list  # for each sample
    again: list  # for the first, after a reset
    ports: list  # the name, the shape, and the scale with the zero point of each


def _block(stream):
    address, size = struct.unpack("QQ", stream.read(16))
    return address, stream.read(size)


def _inference(blocks):
    """As the real driver and the NPU, it needs aligned and separate memories."""
    (start, payload), *regions = blocks
    assert (start + read_header(payload).start) % 16 == 0
    assert all(address % 16 == 0 for address, _ in regions)
    spans = [(address, address + len(content)) for address, content in blocks if content]
    assert all(a[1] <= b[0] or b[1] <= a[0] for a, b in combinations(spans, 2))
    weights, scratch, fast = (content for _, content in regions)
    whole = [Placement(TensorType(DTYPES["ui8"], (len(scratch),)), SCRATCH, 0)]
    sizes = {SCRATCH: len(scratch), FAST_SCRATCH: len(fast)}
    model = CompiledModel("the firmware", payload, weights, sizes, whole, whole, [])
    return Simulator(model).run([np.frombuffer(scratch, np.uint8)])[0].tobytes()


def serve(command, folder, answer=lambda scratch: b"\0" + scratch):
    """Gives the program's exit status, and its standard error."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        open(folder / "errors", "wb") as errors,
        subprocess.Popen(list(map(str, command)), stderr=errors, **pipes) as program,
    ):
        try:
            while program.stdout.peek(1):
                program.stdin.write(answer(_inference([_block(program.stdout) for _ in range(4)])))
                program.stdin.flush()
        except BaseException:
            program.kill()
            raise
    return program.returncode, (folder / "errors").read_bytes()


def built(folder, *flags):
    """The application, with the model.c in that folder."""
    sources = folder / "model.c", FIRMWARE / "driver.c", FIRMWARE / "application.c"
    checks = "-fsanitize=undefined,bounds", "-fno-sanitize-recover=all"
    run("gcc", *STRICT, *checks, *flags, f"-I{folder}", *sources, "-o", folder / "application")
    return folder / "application"


def run_c(folder, samples):
    (folder / "in").write_bytes(b"".join(x.tobytes() for sample in samples for x in sample))
    status, text = serve([built(folder), folder / "in", folder / "out", len(samples)], folder)
    assert status == 0, text
    fields, ports, types = text.decode().split("\0"), [], []
    for name, numbers in zip(fields[::2], fields[1::2], strict=False):
        type, scale, zero_point, _, *shape = numbers.split()
        known = (float(np.float32(scale)), int(zero_point)) if float(scale) else None
        ports.append((name, list(map(int, shape)), known))
        types.append(np.dtype((C_TYPES[int(type)], tuple(ports[-1][1]))))
    with open(folder / "out", "rb") as file:
        kinds = types[len(samples[0]) :]
        rows = [[np.fromfile(file, kind, 1)[0] for kind in kinds] for _ in range(len(samples) + 1)]
    return Ran(rows[:-1], rows[-1], ports)


def run_tflite(folder, samples):
    kernel, given, results = (folder / name for name in ("kernel.so", "samples", "results"))
    sources = FIRMWARE / "micro_kernel.c", FIRMWARE / "driver.c"
    run("gcc", *STRICT, "-shared", "-fPIC", *sources, "-o", kernel)
    given.write_bytes(pickle.dumps(samples))
    script = TFLITE_MICRO_PYTHON, "-I", FIRMWARE / "micro_application.py"
    status, text = serve([*script, kernel, folder / "model.tflite", given, results], folder)
    assert status == 0, text.decode()
    outputs, ports = pickle.loads(results.read_bytes())
    return Ran(outputs[:-1], outputs[-1], ports)


RUNNERS = {"c": run_c, "tflite": run_tflite}
