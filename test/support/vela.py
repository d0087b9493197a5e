"""Compiles a model with Vela, and says whether the NPU takes all of it, and in how many cycles.

Vela takes longer to start than to compile a small model. So one process imports it and forks for
each model, which also keeps a crash from ending the next compilation.
"""

import atexit
import csv
import json
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

ACCELERATORS = {
    "ethos-u55": "ethos-u55-128",
    "ethos-u65": "ethos-u65-256",
    "ethos-u85": "ethos-u85-256",
}
"""The configuration that stands for each consumer."""

_SIZES = {
    "ethos-u55": (32, 64, 128, 256),
    "ethos-u65": (256, 512),
    "ethos-u85": (128, 256, 512, 1024, 2048),
}
_SYSTEMS = {
    "ethos-u55": ("Ethos_U55_High_End_Embedded", "Sram_Only", "Shared_Sram"),
    "ethos-u65": ("Ethos_U65_High_End", "Sram_Only", "Shared_Sram", "Dedicated_Sram"),
    "ethos-u85": ("Ethos_U85_SYS_DRAM_Mid", "Sram_Only", "Shared_Sram", "Dedicated_Sram"),
}
SEPARATE_IO = "--cop-format COP2 --separate-io-regions"
RAW = "--output-format raw"

CONFIGURATIONS = [
    *(f"{name}-{macs}" for name, sizes in _SIZES.items() for macs in sizes),
    *(
        f"{name} --config Arm/vela.ini --system-config {system} --memory-mode {mode}"
        for name, (system, *modes) in _SYSTEMS.items()
        for mode in modes
    ),
    *(f"{name} {flags}" for name in _SIZES for flags in ("--optimise Size", RAW, SEPARATE_IO)),
]
"""Arguments of `compile`: each size, each memory mode, the other goal, and the other layouts."""


def consumer_of(configuration):
    return next(name for name in ACCELERATORS if configuration.startswith(name))


_SERVER = """
import json, os, signal, sys
from ethosu.vela.vela import main

for line in sys.stdin:
    log, arguments = json.loads(line)
    if not (child := os.fork()):
        signal.alarm(300)
        descriptor = os.open(log, os.O_WRONLY | os.O_CREAT)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        status = main(arguments)
        sys.stdout.flush()
        os._exit(status)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


class Result(NamedTuple):
    cycles: int | None  # Vela's estimate, in which the CPU's operators are free; None if it failed
    cpu_operators: int | None
    log: str
    layers: list[dict[str, str]]  # with the flag --verbose-performance
    file: bytes = b""  # the .tflite or the .npz that it wrote

    @property
    def wholly_on_npu(self):
        return self.cpu_operators == 0

    @property
    def message(self):
        """The end of the log, if the NPU does not take it all."""
        lines = [line for line in self.log.splitlines() if line[:1].strip()]
        return "" if self.wholly_on_npu else " | ".join(lines[-2:])


_pythons = [sys.executable]


def use(python):
    """From now on, the release of Vela that this interpreter has."""
    _pythons.append(python)


@cache
def _server(python):
    command = python, "-c", _SERVER
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)
    return server


def _rows(folder, pattern):
    files = folder.glob(pattern)
    return [row for file in files for row in csv.DictReader(file.read_text().splitlines())]


def compile(model, accelerator="ethos-u55", *flags):
    """`model` is a .tosa file's bytes or a path; `accelerator` a consumer or a configuration."""
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), _server(_pythons[-1])
        if isinstance(model, bytes):
            (folder / "model.tosa").write_bytes(model)
            model = folder / "model.tosa"
        configuration = ACCELERATORS.get(accelerator, accelerator)
        arguments = [str(Path(model).resolve()), "--accelerator-config", configuration, *flags]
        request = [str(folder / "log"), [*arguments, "--output-dir", name]]
        print(json.dumps(request), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        log = (folder / "log").read_text(errors="replace")
        summary = _rows(folder, "*_summary_*.csv")
        on_cpu = re.search(r"^CPU operators = (\d+)", log, re.MULTILINE)
        if status or not (summary and on_cpu):
            return Result(None, None, f"{log}\nexit status {status}", [])
        cycles = round(float(summary[0]["cycles_total"]))
        (written,) = (path.read_bytes() for path in folder.glob("*_vela*.[nt][pf]*"))
        return Result(cycles, int(on_cpu[1]), log, _rows(folder, "*per-layer.csv"), written)
