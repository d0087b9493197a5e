"""What goes with a model, as cases to fuzz with: samples, scales, values, and Vela's files.

Each function leaves in the current folder the other files that its commands need.
"""

import io
import itertools
import json
import struct
from pathlib import Path
from typing import NamedTuple

import npu_graphs
import numpy as np
import onnx
import vela
from fuzzing_mutations import (
    BYTES,
    members_of,
    mutate_archive,
    mutate_array,
    mutate_header,
    mutate_json,
    mutate_settings,
    mutate_tokens,
    zipped,
)
from onnx_models import model
from PIL import Image
from running import ACCUMULATOR, floats, identity_model, tosa_run, tosa_translate

from tosa_translate import TranslationError, save, translate
from tosa_translate.ethos_u.raw_file import read_raw
from tosa_translate.ethos_u.tflite_file import read_tflite
from tosa_translate.options import BoardOptions
from tosa_translate.pipeline import check_options
from tosa_translate.support.source import Source

OUTPUT = Path("output")


class Case(NamedTuple):
    """The mutant is written to `file`, or else stands for the `{}` in the command."""

    content: bytes
    file: str = ""
    command: str = ""


def is_accepted(case):
    """A command that fails says so in short, and leaves its output as it was."""
    if case.file:
        Path(case.file).write_bytes(case.content)
    OUTPUT.write_text("earlier")
    text = case.content.decode(errors="surrogateescape")
    name, *words = (word.replace("{}", text) for word in case.command.split())
    command, failure = (tosa_run, 2) if name == "tosa-run" else (tosa_translate, 1)
    status, _, errors = command(*words)
    has_failed = status in (failure, 2)
    assert has_failed == (": error: " in errors)
    assert len(errors) < 3000 + len(repr(text)) * (not case.file)
    assert not has_failed or OUTPUT.read_bytes() == b"earlier"
    return not has_failed


def mutate_file(case, other, dice):
    by_suffix = {
        **dict.fromkeys([".csv", ""], mutate_tokens),
        ".ini": mutate_settings,
        ".json": mutate_json,
        ".npy": mutate_array,
        ".npz": mutate_archive,
    }
    mutate = by_suffix.get(Path(case.file).suffix, mutate_header)
    return case._replace(content=mutate(case.content, other.content, dice))


# Samples


def _saved(write, *arguments, **keywords):
    write(content := io.BytesIO(), *arguments, **keywords)
    return content.getvalue()


def _sample_cases(files, dtype, shape, flags=""):
    """Each file is read alone, and in a folder."""
    save(identity_model(dtype, shape), name := f"{dtype}{'x'.join(map(str, shape))}.tosa")
    for file, content in files.items():
        (folder := Path(f"{name}.{file}.d")).mkdir()
        (folder / f"good.{file}").write_bytes(content)
        yield Case(content, file, f"tosa-run {name} {file} {flags} -o {OUTPUT}")
        yield Case(content, str(folder / file), f"tosa-run {name} {folder} {flags} -o {OUTPUT}")


def arrays():
    for dtype, stored in ("f32", "f4"), ("i8", "i1"), ("bf16", "f8"), ("bool", "?"), ("i32", ">i8"):
        stack = floats(4, 1, 2, 3).astype(stored)
        files = {
            "s.npy": _saved(np.save, stack),
            "fortran.npy": _saved(np.save, np.asfortranarray(stack)),
            "s.npz": _saved(np.savez, in0=stack, out0=stack),
            "unnamed.npz": _saved(np.savez_compressed, *stack),
        }
        yield from _sample_cases(files, dtype, (1, 2, 3))
        yield from _sample_cases(files, dtype, (-1, -1, 3))


def tables():
    for dtype, stored in ("f32", "f4"), ("i8", "i1"), ("bool", "?"):
        rows = (9 * floats(4, 6)).astype(stored)
        commas = _saved(np.savetxt, rows, "%g", ",")
        files = {
            "s.bin": rows.tobytes(),
            "s.csv": commas,
            "header.csv": b'a,"b",c,d,e,f\r\n'.replace(b",", b";") + commas.replace(b",", b";"),
            "spaces.csv": _saved(np.savetxt, rows.reshape(-1, 3), header="rows"),
        }
        yield from _sample_cases(files, dtype, (1, 2, 3))


def images():
    image = Image.fromarray(np.uint8(99 * abs(floats(6, 7, 3))))
    (exif := Image.Exif())[0x0112] = 6
    files = {
        f"{mode}.{format}": _saved(image.convert(mode).save, format, exif=exif)
        for mode, formats in {
            "RGB": ["png", "jpeg", "bmp", "tiff", "webp", "ppm"],
            "P": ["png", "gif", "bmp"],
            "CMYK": ["jpeg"],
        }.items()
        for format in formats
    }
    files["deep.png"] = _saved(image.convert("L").convert("I;16").save, "png")
    files["packed.tiff"] = _saved(image.save, "tiff", compression="tiff_lzw")
    for shape in (1, 3, 5, 5), (1, -1, -1, 1):
        yield from _sample_cases(files, "f32", shape, "--mean 0 --std 255")


# What describes a model or sets an option


def descriptions():
    """Scales files, and desc.json."""
    identity = identity_model("i8", (1, 3))
    save(identity, "m.tosa", desc="desc.json")
    np.save("in0", np.int8([[1, 2, 3]]))
    np.save("real", floats(2, 1, 3))
    yield Case(Path("desc.json").read_bytes(), "desc.json", "tosa-run --test_desc desc.json")
    entries = [{"name": "x", "scale": 0.5, "zero_point": -3, "unsigned": False}]
    scales = {"inputs": entries, "outputs": entries}
    fed_back = {"state": [{"name": "x", "input": 0, "output": 0, "initial": 0, "declared": True}]}
    translate(ACCUMULATOR, "state.tosa", consumer="ethos-u55", scales="s.json")
    for words, fields in [
        ("m.tosa real.npy", scales),
        ("m.tosa --random --samples 2", scales | fed_back),
        ("state.tosa --random --samples 2", json.loads(Path("s.json").read_text())),
    ]:
        command = f"tosa-run {words} --scales s.json -o {OUTPUT}"
        yield Case(json.dumps(fields).encode(), "s.json", command)


def input_values():
    values = "1", "-2.5e3", "true", "1,2,3,4", "[[1, 0], [0, 1]]", "inf,nan,0,1"
    types = "float[2,2]", "int64[?,2]", "bool[4]", "uint8[4]", "bfloat16[2,2]"
    for index, type in enumerate(types):
        text = f"({type} x, float[1] z) => (float[] y) {{ f = Cast <to = 1> (x) y = Add(f, z) }}"
        onnx.save(model(text), f"{index}.onnx")
        command = f"tosa-translate {index}.onnx -o {OUTPUT} --input-value x="
        yield from (Case(value.encode(), command=command + "{}") for value in values)
        yield Case(_saved(np.save, np.eye(2)), "x.npy", command + "x.npy")


def sizes():
    return [Case(size) for size in (b"524288", b"512KB", b"1.5 MiB", b"0x8000", b"1,048,576")]


def is_size(case):
    try:
        options = check_options(BoardOptions(sram=case.content.decode(errors="surrogateescape")))
    except TranslationError:
        return False
    assert 0 < options.limits[0] < 1e30
    return True


CONFIGURATION = b"""
[System_Config.Mine]
core_clock=500e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=1.0
Sram_burst_length=32
Sram_read_latency=32
OffChipFlash_clock_scale=0.125
OffChipFlash_burst_length=128

[Memory_Mode.Base]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0

[Memory_Mode.Mine]
inherit=Memory_Mode.Base
arena_cache_size=65536
"""


def configurations():
    save(npu_graphs.random_graph(0, ["conv2d"], "i8")[0], "m.tosa")
    flags = "--consumer ethos-u55-128 --config my.ini --system-config Mine --memory-mode Mine"
    return [Case(CONFIGURATION, "my.ini", f"tosa-translate m.tosa {flags} -o {OUTPUT}")]


# What Vela writes


def compiled_models():
    """Each layer, with the NPUs and the formats in turn. Then a model with a variable."""
    formats = {"m.tflite": "", "m.npz": vela.RAW}
    configurations = itertools.cycle(itertools.product(formats, vela.ACCELERATORS))
    drawn = (
        npu_graphs.random_graph(seed, [name])[0] for seed in range(3) for name in npu_graphs.LAYERS
    )
    for graph, (file, npu) in zip(drawn, configurations, strict=False):
        try:
            content = translate(graph, consumer=npu)
        except TranslationError:
            continue
        if (compiled := vela.compile(content, npu, *formats[file].split())).wholly_on_npu:
            yield _compiled_case(compiled, file)
    text = ACCUMULATOR.replace("i32", "i8").replace("tosa.add", "tosa.maximum")
    with_variable = translate(text, legalize=True)
    for file, flags in formats.items():
        yield from 4 * [
            _compiled_case(vela.compile(with_variable, "ethos-u85", *flags.split()), file)
        ]


def _compiled_case(compiled, file):
    assert compiled.wholly_on_npu
    return Case(compiled.file, file, f"tosa-run {file} --random --max-iterations 20 -o {OUTPUT}")


def _mutate_words(payload, dice):
    """A command has its parameter in the upper half of a word, or in the next one."""
    halves = list(struct.unpack(layout := f"<{len(payload) // 2}H", payload))
    for _ in range(dice.choice([1, 1, 2, 4])):
        at = dice.randrange(len(halves)) | (dice.random() < 0.8)
        flipped = halves[at] ^ 1 << dice.randrange(16)
        halves[at] = dice.choice([flipped, flipped, 0xFFFF, 0x7FFF, dice.choice(BYTES)])
    return struct.pack(layout, *halves)


def mutate_compiled(case, other, dice):
    """The file as such, or only its commands, or only its weights."""
    is_raw, choice = case.file.endswith(".npz"), dice.random()
    compiled = (read_raw if is_raw else read_tflite)(Source(case.file, case.content))
    if choice < 0.35:
        return mutate_file(case, other, dice)
    if choice < 0.85 or len(compiled.constants) < 16:
        old, new = compiled.payload, _mutate_words(compiled.payload, dice)
    else:
        old, new = compiled.constants, _mutate_words(compiled.constants, dice)
    if not is_raw:
        return case._replace(content=case.content.replace(old, new))
    members = {name: data.replace(old, new) for name, data in members_of(case.content).items()}
    return case._replace(content=zipped(members))
