"""Arm's command lines, run on Arm's tools and on ours: exit code, streams, files and graphs."""

import shlex
import shutil

import needs
import pytest
from tools import arm_file, ours, run

from tosa_translate import load, pipeline
from tosa_translate.support.source import Source
from tosa_translate.views.diff import differences

pytestmark = needs.arm

GOOD = """\
func.func @f(%a: tensor<2xf32> {tosa.tensor_name = "x"}, %b: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tosa.sub %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = tosa.clamp %0 min_val(0.0 : f32) max_val(6.0 : f32) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
"""
BAD = GOOD.replace("%a, %b :", "%a, %nothing :")
EXPECTATION = "  // expected-error @+1 {{use of undeclared SSA value name}}\n  %0 ="
INPUTS = {
    "m.mlir": GOOD,
    "bad.mlir": BAD,
    "two.mlir": f"{GOOD}// -----\n{GOOD.replace('sub', 'add')}",
    "mixed.mlir": f"{BAD}// -----\n{GOOD}",
    "met.mlir": BAD.replace("  %0 =", EXPECTATION),
    "unmet.mlir": GOOD.replace("  %0 =", EXPECTATION),
    "empty.mlir": "",
    "F": "what was there",
}
F, S = "--tosa-flatbuffer-filename=F", "--tosa-flatbuffer-schema=S"

TRANSLATE = [
    "--serialize m.mlir",
    "-serialize m.mlir -o=F",
    "--o F m.mlir --serialize",
    "--serialize",
    "--serialize - -o -",
    "--serialize m.mlirbc",
    f"--serialize-json {S} m.mlir",
    "--serialize-json --tosa-flatbuffer-schema S m.mlir",
    "--deserialize m.tosa",
    "--deserialize m.tosa --mlir-print-op-generic",
    f"--deserialize-json {S} m.json",
    "--serialize --deserialize m.mlir",
    "--serialize --retain-graph-input-output-names m.mlir",
    "--serialize --tosa-flatbuffer-schema=missing.fbs m.mlir",
    "--serialize --split-input-file --output-split-marker=CUT two.mlir",
    f"--serialize-json {S} --split-input-file --output-split-marker=CUT two.mlir",
    "--serialize --split-input-file mixed.mlir",
    "--serialize --verify-diagnostics met.mlir",
    "--serialize --verify-diagnostics m.mlir",
    "--serialize --verify-diagnostics unmet.mlir",
    "--serialize --verify-diagnostics bad.mlir",
    "--serialize --verify-diagnostics=only-expected bad.mlir",
    "--serialize bad.mlir",
    "--serialize missing.mlir",
    "--serialize m.mlir -o missing/F",
    "--serialize --no-such-flag m.mlir",
]
OPT = [
    f"--tosa-serialize {F} m.mlir",
    f"--tosa-serialize {F} m.mlirbc",
    f"--verify-each m.mlir -o out.mlir --tosa-serialize {F}",
    f"--tosa-serialize {F} m.mlir --emit-bytecode",
    f"--tosa-serialize {F} --mlir-print-op-generic --verify-each=false",
    f"--tosa-serialize-json {F} {S} m.mlir",
    "--tosa-serialize='tosa-flatbuffer-filename=F retain-graph-input-output-names=true'"
    " --tosa-flatbuffer-filename=G m.mlir",
    "--tosa-serialize-json='tosa-flatbuffer-filename=F tosa-flatbuffer-schema=S' m.mlir",
    "--pass-pipeline='builtin.module(tosa-serialize{tosa-flatbuffer-filename=F})' m.mlir",
    "--tosa-attach-target='specification_version=1.0 profiles=pro_fp' --tosa-validate"
    f" --tosa-serialize {F} m.mlir",
    "--tosa-attach-target=profiles=pro_int --tosa-validate m.mlir",
    "--tosa-attach-target=profiles=pro_int --tosa-validate=strict-op-spec-alignment m.mlir",
    f"--tosa-convert-integer-type-to-signless --tosa-serialize {F} m.mlir",
    f"--tosa-serialize {F} --split-input-file two.mlir",
    f"--tosa-serialize {F} --verify-diagnostics met.mlir",
    "--tosa-deserialize --tosa-deserialize-filename=m.tosa",
    "--tosa-deserialize --tosa-deserialize-filename=m.tosa empty.mlir",
    "--tosa-deserialize=tosa-flatbuffer-filename=m.tosa m.mlir",
    "--tosa-deserialize-json --tosa-deserialize-filename=m.json --tosa-deserialize-schema=S m.mlir",
    "--tosa-deserialize-json='tosa-flatbuffer-filename=m.json tosa-flatbuffer-schema=S' m.mlir",
    f"--tosa-serialize {F} bad.mlir",
    "--tosa-deserialize m.mlir",
    "--tosa-deserialize --tosa-flatbuffer-filename=m.tosa m.mlir",
    "--pass-pipeline='builtin.module(func.func(tosa-serialize{tosa-flatbuffer-filename=F}))'",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, text in INPUTS.items():
        (folder / name).write_text(text)
    shutil.copy(arm_file("tosa.fbs"), folder / "S")
    run(arm_file("tosa-translate"), "--serialize", "m.mlir", "-o", "m.tosa", cwd=folder)
    run(arm_file("tosa-translate"), "--serialize-json", S, "m.mlir", "-o", "m.json", cwd=folder)
    run(arm_file("tosa-opt"), "--emit-bytecode", "m.mlir", "-o", "m.mlirbc", cwd=folder)
    return folder


def assert_same_models(theirs, mine):
    # Between parts Arm's tool breaks the line, marker or not.
    theirs, mine = (
        text.lstrip(b"\n").replace(b"// -----\n", b"CUT\n").split(b"CUT\n")
        for text in (theirs, mine)
    )
    for a, b in zip(theirs, mine, strict=True):
        assert bool(a.strip()) == bool(b.strip())
        if a.strip() and a != b:
            assert pipeline.format_of(Source("", a)) == pipeline.format_of(Source("", b))
            assert (b'"func.func"' in a) == (b'"func.func"' in b)
            first, second = load(a, retain_names=True), load(b, retain_names=True)
            assert differences(first, second) == []
            names = [[t.name for t in graph.inputs + graph.outputs] for graph in (first, second)]
            assert names[0] == names[1]


@pytest.mark.parametrize(
    ("tool", "line"),
    [("tosa-translate", line) for line in TRANSLATE] + [("tosa-opt", line) for line in OPT],
)
def test_command_line(tool, line, inputs, tmp_path):
    arms, own = (shutil.copytree(inputs, tmp_path / name) for name in ("arm", "ours"))
    common = {"input": GOOD.encode(), "check": False}
    theirs = run(arm_file(tool), *shlex.split(line), cwd=arms, **common)
    mine = ours(*shlex.split(line), cwd=own, **common)
    assert mine.returncode == theirs.returncode, mine.stderr
    assert bool(mine.stderr) == bool(theirs.returncode)
    for phrase in b"was not produced", b"unexpected error", b"bad.mlir:2:21: error: ":
        assert (phrase in mine.stderr) == (phrase in theirs.stderr)
    assert_same_models(theirs.stdout, mine.stdout)
    assert sorted(path.name for path in own.iterdir()) == sorted(p.name for p in arms.iterdir())
    for path in arms.iterdir():
        assert_same_models(path.read_bytes(), (own / path.name).read_bytes())


def test_deserializing_what_is_no_flatbuffer(inputs):
    """Arm's tool complains on stdout, and ours on stderr."""
    done = ours("--deserialize", "m.mlir", cwd=inputs, check=False)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"identifier" in done.stderr
