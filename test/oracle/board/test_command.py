"""The one command: what it says, what it checks, and the limits that it keeps."""

import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import needs
import numpy as np
import pytest
import tflite_graphs
import vela
from npu_graphs import weighted
from running import tosa_run
from tflite_files import Subgraph, Tensor, model
from tools import ROOT, SHARED, ours
from vela_fault_graphs import GRAPHS

from tosa_translate import Builder, Runner, TranslationError, load, save, translate
from tosa_translate.board import vela_process
from tosa_translate.ethos_u import simulator
from tosa_translate.ethos_u.repeats import run_repeated
from tosa_translate.ethos_u.tflite_file import read_tflite
from tosa_translate.formats.tflite.model import Model
from tosa_translate.support.source import Source
from tosa_translate.targets import ACCELERATORS
from tosa_translate.targets.vela import npus

pytestmark = needs.vela

U55 = "ethos-u55-128"
DIGITS = ROOT / "examples/digits.onnx", "--calibration", ROOT / "examples/digits.npz"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.tflite").write_bytes(tflite_graphs.classifier())


def said(*arguments, consumer=U55):
    return ours(*arguments, "--consumer", consumer).stderr.decode()


def refusal(*arguments):
    """It leaves the files as they were."""
    Path("m.tflite").write_text("old")
    before = sorted(Path().iterdir())
    done = ours(*arguments, check=False)
    assert (done.returncode, sorted(Path().iterdir())) == (1, before)
    assert Path("m.tflite").read_text() == "old" and b"Traceback" not in done.stderr
    return done.stderr.decode()


def kib(text, memory):
    return float(re.search(rf"{memory} ([\d.,]+) KiB", text)[1].replace(",", ""))


def test_the_figures_are_vela_s_and_the_file_s():
    text = said(*DIGITS, "-o", "m.tflite", "--scales", "s.json")
    said(*DIGITS, "-o", "m.tosa")
    theirs = vela.compile(Path("m.tosa"), U55)
    assert f"{theirs.cycles:,} cycles" in text and "logits: signal-to-noise ratio" in text
    assert kib(text, "SRAM") == pytest.approx(kib(theirs.log, "SRAM used +"), abs=0.06)
    assert kib(text, "flash") == round(Path("m.tflite").stat().st_size / 1024, 1)
    (output,) = json.loads(Path("s.json").read_text())["outputs"]
    assert f"int8 [1, 10], scale {np.float32(output['scale'])!s}, zero point" in text
    assert tosa_run("m.tflite", DIGITS[2], "--against", DIGITS[0], "--atol", "0.5").status == 0


def test_the_same_input_gives_the_same_bytes_everywhere():
    said("c.tflite", "-o", "m.TFLITE")
    assert translate("c.tflite", format="tflite", consumer=U55) == Path("m.TFLITE").read_bytes()
    piped = ours(
        "-", "-o", "-", "--format=tflite", "--consumer", U55, input=Path("c.tflite").read_bytes()
    )
    assert piped.stdout == Path("m.TFLITE").read_bytes()


@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_each_accelerator(accelerator):
    content = translate("c.tflite", format="tflite", consumer=accelerator.upper().replace("-", "_"))
    assert str(simulator.Simulator(read_tflite(Source("m", content))).npu) == accelerator


def test_a_family_says_which_size_it_took():
    text = said("c.tflite", "-o", "m.tflite", consumer="ethos-u85")
    assert "warning: it is compiled for the ethos-u85-256" in text and "ethos-u85-2048" in text


def test_the_signature_and_the_metadata_survive():
    g = Subgraph([x := Tensor("int8", (1, 4), 0.1, 0, "x:0")])
    g.outputs = [g.add("TANH", [x], Tensor("int8", (1, 4), 2**-7, 0, "y:0"))]
    source = model(g, signatures=[("serve", 0, ["a"], ["b"])], metadata={"labels": b"cat\ndog"})
    file = Model(translate(source, format="tflite", consumer=U55))
    (signature,), graph = file.signatures, file.subgraphs[0]
    assert signature == ("serve", 0, {graph.inputs[0]: "a"}, {graph.outputs[0]: "b"})
    assert bytes(file.metadata["labels"]) == b"cat\ndog"


def test_samples_of_an_integer_model_serve_the_check():
    np.save("good", np.random.default_rng(0).integers(0, 256, (3, 1, 6, 6, 3), np.uint8))
    np.save("bad", np.zeros((3, 7)))
    assert "on 3 samples" in said("c.tflite", "-o", "a.tflite", "--calibration", "good.npy")
    text = said("c.tflite", "-o", "b.tflite", "--calibration", "bad.npy")
    assert "warning: nothing needs the samples" in text and "4 random inputs" in text
    assert Path("a.tflite").read_bytes() == Path("b.tflite").read_bytes()


def test_random_inputs_that_the_model_is_not_meant_for():
    b = Builder()
    x = b.input("i32", (64,))
    save(b.build(b.intdiv(b.const([1000], "i32"), x)), "m.tosa")
    assert "every bit equals" in said("m.tosa", "-o", "m.tflite", consumer="ethos-u85-256")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "a .tflite file is for an Ethos-U NPU"),
        (["--consumer=vulkan"], "name the board's with --consumer"),
        (["--consumer=ethos-u55-100"], "there is no consumer 'ethos-u55-100'"),
        (["--sram=lots"], "--sram is a size, not 'lots'"),
        (["--memory-mode=Mine"], "Memory_Mode.Mine not found"),
        (["--config=none.ini", "--memory-mode=a", "--system-config=b"], "none.ini"),
        (["--vela-options", "--fast"], "unrecognized arguments: --fast"),
        (["--vela-options", "--output-f raw"], "--vela-options cannot change --output-f"),
        (["--vela-options", "'open"], "--vela-options: no closing quotation"),
        (["--desc=d.json"], "--desc needs a .tosa or .json"),
        (["--report=c.tflite"], "one file is named as input and output"),
        (["--report=no/r.html"], "no/r.html: error: cannot write it"),
        (["--format=c", "--scales=m.h"], "one file is named as input and output, or as two"),
    ],
)
def test_bad_flags(flags, words):
    consumer = [f"--consumer={U55}"] * (bool(flags) and "consumer" not in flags[0])
    assert words in refusal("c.tflite", "-o", "m.tflite", *consumer, *flags)


def test_floats_and_no_samples_give_one_error():
    text = refusal(DIGITS[0], "-o", "m.tflite", "--consumer", U55)
    assert text.count("error:") == 1 and "--calibration" in text


def test_vela_s_own_reports_are_shown_under_the_model_s_names():
    text = said("c.tflite", "-o", "m.tflite", "--vela-options", "--verbose-allocation")
    assert re.search(r"NHWC +: serving_default_image:0", text)


def test_an_image_s_channels_last():
    said(*DIGITS, "-o", "m.tflite", "--channels-last")
    assert read_tflite(Source.open("m.tflite")).inputs[0].type.shape == (1, 8, 8, 1)
    flags = "--against", DIGITS[0], "--channels-last", "--atol=0.5"
    assert tosa_run("m.tflite", DIGITS[2], *flags).status == 0


def test_without_vela(monkeypatch):
    monkeypatch.setitem(sys.modules, "ethosu", None)
    with pytest.raises(TranslationError, match=r"tosa-translate\[ethos-u\]"):
        translate("c.tflite", "m.tflite", consumer=U55)
    translate("c.tflite", "m.tosa", consumer=U55)


BOARD = """[System_Config.Mine]
; für das Board
core_clock=250e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=1.0
Sram_burst_length=32
OffChipFlash_clock_scale=0.125
OffChipFlash_burst_length=128
[Memory_Mode.Usual]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_board_s_own_configuration(encoding, newline):
    Path("board").mkdir()
    Path("board/my.INI").write_text(BOARD, encoding, newline=newline)
    flags = "--config", "board/my.INI", "--system-config", "Mine", "--memory-mode", "Usual"
    text = said("c.tflite", "-o", "m.c", *flags)
    assert "(Mine, Usual)" in text and "ms at 250 MHz" in text
    assert 'M_MEMORY_MODE "Usual"' in Path("m.h").read_text()


def test_a_configuration_as_people_type_it():
    typed = BOARD.replace("[Memory_Mode.Usual]", "# the usual one\n[Memory_Mode.Üblich]")
    typed = typed.replace(
        "OffChipFlash_clock_scale=0.125", "offchipflash_CLOCK_scale: 0.125 ; slow"
    )
    summaries = []
    for text, mode in (BOARD, "Usual"), (typed, "Üblich"):
        Path("my.ini").write_text(text, "utf-8")
        flags = "--config=my.ini", "--system-config=Mine", f"--memory-mode={mode}"
        summaries.append(said("c.tflite", "-o", "m.tflite", *flags).replace(mode, ""))
    assert summaries[0] == summaries[1]
    Path("my.ini").write_text(BOARD.partition("\n")[2], "utf-8")
    errors = refusal("c.tflite", "-o", "m.tflite", *flags, "--consumer", U55)
    assert errors.startswith(
        "my.ini: error: this is no .ini file for Vela: File contains no section"
    )


def test_a_configuration_that_vela_cannot_use_is_not_blamed_on_the_model():
    Path("my.ini").write_text(BOARD.replace("Sram_clock_scale=1.0\nSram_burst_length=32\n", ""))
    flags = "--config=my.ini", "--system-config=Mine", "--memory-mode=Usual", "--consumer", U55
    assert refusal("c.tflite", "-o", "m.tflite", *flags).startswith("vela: error: ")


def test_in_sram_only_the_weights_count_as_sram():
    text = said(*DIGITS, "-o", "m.tflite", "--memory-mode", "Sram_Only")
    assert kib(text, "SRAM") > kib(text, "flash")


# Limits


def hourglass():
    """Its wide middle fits into little memory only if Vela computes it in stripes."""
    b, rng = Builder(), np.random.default_rng(0)
    x = b.input("i8", (1, 64, 64, 3), name="image")
    for index, channels in enumerate([32, 64, 4]):
        x = weighted(b, x, rng, "conv2d", (channels, 3, 3, x.shape[3]), channels, pad=(1,) * 4)
        x.name = f"stage{index}"
    save(b.build(x), "h.tosa")
    return "h.tosa", "-o", "m.tflite"


def test_a_limit_that_is_met_changes_nothing():
    said(*hourglass())
    plain = Path("m.tflite").read_bytes()
    said(*hourglass(), "--sram", "1MB", "--flash", len(plain))
    assert Path("m.tflite").read_bytes() == plain
    text = refusal(*hourglass(), "--consumer", U55, "--flash", "10K")
    assert re.search(r"of flash, .*\n  note: largest: [\d.]+ KiB for a tensor<64x3x3x32", text)


@pytest.mark.parametrize("consumer", [U55, "ethos-u85-256"])
def test_other_schedules_are_tried(consumer):
    flags = *hourglass(), "--memory-mode", "Shared_Sram"
    fast = kib(said(*flags, consumer=consumer), "SRAM")
    least = kib(said(*flags, "--vela-options", "--optimise Size", consumer=consumer), "SRAM")
    assert least < fast / 2
    for limit in fast - 1, least + 0.1:
        text = said(*flags, "--sram", f"{limit}KB", consumer=consumer)
        assert kib(text, "SRAM") <= limit and "to fit, Vela was given" in text
        assert len(Runner("m.tflite").run(np.zeros((1, 64, 64, 3), np.int8))) == 1


def test_a_cache_is_held_to_the_limit():
    assert kib(said(*hourglass(), consumer="ethos-u65-256"), "SRAM") > 100
    assert kib(said(*hourglass(), "--sram=100K", consumer="ethos-u65-256"), "SRAM") <= 100


def test_the_tensors_at_the_peak_are_named():
    text = refusal(*hourglass(), "--consumer", U55, "--sram", "20K", "--report", "r.html")
    assert "size-first schedule, and --sram allows 20.0 KiB" in text
    assert "24.0 KiB for a stripe of a tensor<1x64x64x64xi8> of tosa.clamp 'stage1'" in text
    assert "16.0 KiB for a tensor<1x64x64x4xi8> of tosa.clamp 'stage2'" in text
    assert "12.0 KiB for the input 'image', a tensor<1x64x64x3xi8>" in text
    listed = sum(map(float, re.findall(r"at the peak: ([\d.]+) KiB", text)))
    assert f"it needs {listed} KiB of SRAM" in text


def test_check_compiles_if_it_is_given_a_limit():
    hourglass()
    assert "of SRAM" in refusal("h.tosa", "--check", "--consumer", U55, "--sram", "20K")
    assert "compiled for" in said("h.tosa", "--check", "--sram", "1M", "--report", "r.html")
    assert Path("r.html").exists()


# The check


def around(make):
    """The operators of a fault, between some that are right."""
    b = Builder()
    x = b.input("i32", (1, 8, 8, 4))
    for step in range(5):
        x = b.reverse(b.add(x, step + 1), 1)
    x = make(b, x)
    x.name = "faulty"
    for step in range(5):
        x = b.reverse(b.sub(x, step + 1), 2)
    return b.build(x)


@pytest.mark.parametrize("name", ["m.tflite", "m.c"])
def test_a_fault_that_is_not_known_is_caught_at_its_operator(name, monkeypatch):
    graph = around(lambda b, x: b.arithmetic_right_shift(x, 2, round=False))
    translate(graph, format="tflite", consumer=U55)
    monkeypatch.setattr(npus, "U55", npus.U55._replace(faults=()))
    with pytest.raises(TranslationError) as caught:
        translate(graph, name, consumer=U55, report="r.html", scales="s.json")
    assert "values of 'TosaOutput_0' differ" in str(caught.value)
    assert "tosa.arithmetic_right_shift 'faulty'" in str(caught.value)
    assert [path.name for path in Path().iterdir()] == ["c.tflite"]


@pytest.mark.parametrize("fault", ["wide_bias", "long_padding", "borrowed_bias"])
def test_the_check_finds_other_kinds_of_fault(fault, monkeypatch):
    monkeypatch.setattr(npus, "U55", npus.U55._replace(faults=()))
    with pytest.raises(TranslationError, match=r"Vela.*the first operator that it happens with"):
        translate(GRAPHS[fault](), format="tflite", consumer=U55)


def test_a_crash_of_vela_is_an_error_at_its_operator(monkeypatch):
    crashes = (
        "import os, sys\nif b'\\x7b\\x5a\\x39\\x18' in open(sys.argv[2], 'rb').read(): os.abort()"
    )
    monkeypatch.setattr(vela_process, "_LAUNCHER", crashes + vela_process._LAUNCHER)
    with pytest.raises(TranslationError, match=r"it crashes \(Abort.*tosa.maximum 'faulty'"):
        translate(around(lambda b, x: b.maximum(x, 0x18395A7B)), "m.tflite", consumer=U55)


def test_repeated_copies_run_as_one_and_give_the_same(monkeypatch):
    b, counts = Builder(), []
    x = b.input("i16", (3, 20, 7, 5))
    content = translate(b.build(b.transpose(x, (3, 1, 0, 2))), format="tflite", consumer=U55)
    values = np.arange(x.type.size, dtype=np.int16).reshape(x.shape)

    def counted(core, parameter, repeat):
        counts.append(repeat.times * run_repeated(core, parameter, repeat))
        return counts[-1]

    for function in counted, lambda *_: False:
        monkeypatch.setattr(simulator, "run_repeated", function)
        assert np.array_equal(Runner(content).run(values)[0], values.transpose(3, 1, 0, 2))
    assert sum(counts) > 10


# The report


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.rows = [], [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")

    def handle_data(self, data):
        if self.tags[-1:] == ["td"] and data.strip():
            self.rows[-1][-1] += data

    @property
    def layers(self):
        return {row[0]: row[1:] for row in self.rows if len(row) == 4}


def test_the_report_has_each_layer_under_its_own_name():
    text = said(*DIGITS, "-o", "m.tflite", "--report", "r.html")
    page = Page("r.html")
    assert page.tags.count("svg") == 3 and all(link.startswith("#") for link in page.links)
    assert not {"script", "link", "img"} & set(page.tags)
    error, cycles, sram = page.layers["Gemm node '/9/Gemm'"]
    assert 30 < float(error.removesuffix(" dB")) < 45 and int(cycles) > 0 and sram.endswith("bytes")
    total = sum(int(row[1].replace(",", "") or 0) for row in page.layers.values())
    assert f"{total:,} cycles" in text
    assert page.layers["HardSwish node '/6/HardSwish'"][1] == ""  # it is part of the convolution


def test_names_in_the_report_stay_text():
    name = '</td><script>alert(1)</script>&amp;$x,"y"'
    g = Subgraph([x := Tensor("int8", (1, 4), 0.1, 0, "<img src=x>")])
    g.outputs = [g.add("TANH", [x], Tensor("int8", (1, 4), 2**-7, 0, name))]
    Path("<b>.tflite").write_bytes(model(g))
    translate("<b>.tflite", "m.tosa", consumer=U55, report="r.html")
    page = Page("r.html")
    assert not {"script", "img"} & set(page.tags) and f"TANH operator '{name}'" in page.layers
    assert load("m.tosa").outputs[0].name == name


@needs.shared
@pytest.mark.parametrize("consumer", [U55, "ethos-u85-256"])
def test_published_integer_models_need_no_other_flag(consumer):
    for case in needs.shared_cases("published"):
        is_quick = not re.search("movenet|traffic|mnist_lstm", case["file"])
        if case["scheme"] in ("int8", "uint8", "16x8", "quantized") and is_quick:
            translate(SHARED / "published" / case["file"], format="tflite", consumer=consumer)
