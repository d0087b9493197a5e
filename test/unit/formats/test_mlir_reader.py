"""What may stand beside the TOSA in a module, and what the reader learns and lets go of."""

import gc
import io
import sys

import models
import needs
import numpy as np
import pytest
from tools import arm_file, run, run_reference
from torch_mlir import ir

from tosa_translate import TranslationError, load, pipeline, translate
from tosa_translate.ir.graph import Quantization
from tosa_translate.options import Options
from tosa_translate.support.diagnostics import Report
from tosa_translate.support.progress import Progress
from tosa_translate.support.source import Source


def translated_from_every_format(text, **options):
    """MLIR itself parses the text, and writes it again in each of its formats."""
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        module = ir.Module.parse(text).operation
    contents = [module.get_asm(print_generic_op_form=generic).encode() for generic in (False, True)]
    for version in 0, 4, 5, 6:
        module.write_bytecode(out := io.BytesIO(), desired_version=version)
        contents.append(out.getvalue())
    model = translate(text, **options)
    assert [translate(content, **options) == model for content in contents] == [True] * 6
    return model


def returning(operation, result, argument="tensor<4x5x6xi32>", before=""):
    body = f"{before}\n%r = {operation}\nreturn %r : {result}"
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}\n}}"


CUBE = np.arange(120, dtype=np.int32).reshape(4, 5, 6)
SHAPE = "%shape = arith.constant dense<[6, 20]> : tensor<2xindex>"
TENSOR_OPERATIONS = {
    "collapse_shape %x [[0, 1], [2]] : {} into {}": CUBE.reshape(20, 6),
    "expand_shape %x [[0, 1], [2], [3]] output_shape [2, 2, 5, 6] : {} into {}": CUBE.reshape(
        2, 2, 5, 6
    ),
    "reshape %x(%shape) : ({}, tensor<2xindex>) -> {}": CUBE.reshape(6, 20),
    "extract_slice %x[1, 0, 2] [2, 5, 3] [1, 1, 1] : {} to {}": CUBE[1:3, :, 2:5],
    "extract_slice %x[3, 1, 5] [1, 2, 1] [1, 1, 7] : {} to {}": CUBE[3, 1:3, 5],
    "extract_slice %x[0, 0, 1] [2, 3, 2] [3, 2, 4] : {} to {}": CUBE[::3, ::2, 1::4],
    "extract_slice %x[2, 2, 2] [1, 1, 1] [1, 1, 1] : {} to {}": CUBE[2, 2, 2],
}


@needs.arm
@pytest.mark.parametrize("operation", TENSOR_OPERATIONS)
def test_reshapes_and_slices_of_the_tensor_dialect(operation):
    expected = TENSOR_OPERATIONS[operation]
    result = f"tensor<{''.join(f'{size}x' for size in expected.shape)}i32>"
    text = returning(
        "tensor." + operation.format("tensor<4x5x6xi32>", result), result, before=SHAPE
    )
    (output,) = run_reference(translated_from_every_format(text), [CUBE])
    np.testing.assert_array_equal(output, expected, strict=True)


@needs.arm
def test_a_reshape_with_one_dynamic_size():
    types = "tensor<?x5x6xi32>", "tensor<?x6xi32>"
    collapse = "tensor.collapse_shape %x [[0, 1], [2]] : {} into {}".format(*types)
    model = translate(returning(collapse, types[1], types[0]), input_shapes={0: CUBE.shape})
    np.testing.assert_array_equal(run_reference(model, [CUBE])[0], CUBE.reshape(20, 6))


@pytest.mark.parametrize(
    ("bounds", "reason"),
    [
        ("[%i, 0, 0] [1, 1, 2] [1, 1, 1]", "must be numbers"),
        ("[0, 0, 0] [1, 1, 3] [1, 1, 1]", r"its sizes are \[1, 1, 3\]"),
        ("[0, 0, 0] [1, 1, 2] [1, 1, 6]", "tosa.slice: "),
    ],
)
def test_a_slice_that_is_refused(bounds, reason):
    operation = f"tensor.extract_slice %x{bounds} : tensor<4x5x6xi32> to tensor<2xi32>"
    with pytest.raises(TranslationError, match=reason):
        translate(returning(operation, "tensor<2xi32>", before="%i = arith.constant 1 : index"))


GLOBALS = """!t = tensor<2xi32>
ml_program.global private @step(dense<[1, 10]> : !t) : !t
ml_program.global private mutable @total(dense<100> : !t) : !t
ml_program.global private mutable @unused(dense<0> : tensor<i64>) : tensor<i64>
func.func @main() -> (!t, !t) {
  %step = ml_program.global_load_const @step : !t
  %old = ml_program.global_load @total : !t
  %new = tosa.add %old, %step : (!t, !t) -> !t
  ml_program.global_store @total = %new : !t
  %stored = ml_program.global_load @total : !t
  %again = ml_program.global_load @step : !t
  return %stored, %again : !t, !t
}"""


@needs.arm
def test_globals_are_constants_and_variables():
    outputs = run_reference(translated_from_every_format(GLOBALS), outputs=2)
    assert [output.tolist() for output in outputs] == [[101, 110], [1, 10]]
    assert list(load(GLOBALS).variables) == ["total"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("store @total", "store @step", "'step' is not mutable"),
        ("const @step", "const @nothing", "there is no global 'nothing'"),
        ("(dense<[1, 10]> : !t)", "(#ml_program.extern<!t>)", "must be a dense tensor"),
        ("(dense<[1, 10]> : !t)", "", "has no value"),
    ],
)
def test_a_global_that_is_refused(old, new, reason):
    with pytest.raises(TranslationError, match=reason):
        translate(GLOBALS.replace(old, new))


ABS = returning("tosa.abs %x : (tensor<2xf32>) -> tensor<2xf32>", *["tensor<2xf32>"] * 2)
BESIDE = {
    "a marker": '"onnx.EntryPoint"() {func = @main} : () -> ()',
    "blocks": '"x.y"() ({ "x.br"()[^b] : () -> () ^b: "x.z"() : () -> () }) : () -> ()',
    "a buffer": "memref.global @g : memref<2xf32> = dense<1.0>",
    "branches": """func.func private @f(%c: i1) -> i32 {
        cf.br ^late
      ^use: return %n : i32
      ^late: %n = arith.constant 1 : i32
        cf.cond_br %c, ^use, ^late }""",
    "loops": """func.func private @f(%n: index, %x: f32) -> f32 {
        %sum = scf.for %i = %n to %n step %n iter_args(%a = %x) -> (f32) {
          %b = arith.addf %a,
            %x : f32
          scf.yield %b : f32 }
        %f = constant @f : (index, f32) -> f32
        return %sum : f32 }""",
}
ANNOTATIONS = [
    "distinct[0]<42 : i32>",
    "affine_set<(d0)[s0] : (d0 - 1 >= 0, d0 <= s0)>",
    "affine_map<(d0) -> (d0 floordiv 2)>",
    "#x.path<a/b>",
    "@a::@b",
    "(i32) -> (f32, tuple<>)",
    "sparse<[[0, 1]], [2.0]> : tensor<2x2xf32>",
    'dense<["}", ">"]> : tensor<2x!x.string>',
    "dense<(1.0, 2.0)> : tensor<complex<f32>>",
    "strided<[?, 1], offset: ?>",
    "array<i1: true, false>",
    "1.0 : f80",
    "vector<[4]xf32>",
]


@pytest.mark.parametrize("name", BESIDE)
def test_what_the_model_does_not_use(name):
    for text in f"{BESIDE[name]}\n{ABS}", f"{ABS}\n{BESIDE[name]}":
        assert translated_from_every_format(text) == translate(ABS)


@pytest.mark.parametrize("annotation", ANNOTATIONS)
def test_any_annotation(annotation):
    annotated = ABS.replace("abs %x", f"abs %x {{x.a = #a, x.b = {annotation}}}")
    assert translated_from_every_format(f"#a = {annotation}\n{annotated}") == translate(ABS)


def test_a_function_with_branches_is_refused_where_it_is_called():
    call = "%c = arith.constant true\n%n = call @f(%c) : (i1) -> i32\n%r = "
    with pytest.raises(TranslationError, match=r":3:7: error: a region has a second block"):
        translate(f"{BESIDE['branches']}\n{ABS.replace('%r = ', call)}")


@pytest.mark.parametrize("name", ["util.initializer", "tf_saved_model.global_tensor"])
def test_what_runs_before_the_model_is_no_marker(name):
    with pytest.raises(TranslationError, match=f"'{name}' is not a TOSA operation"):
        translate(f'"{name}"() : () -> ()\n{ABS}')


def test_a_helper_does_not_stand_in_for_a_model_of_another_dialect():
    with pytest.raises(TranslationError, match=r"'util\.func' is not a TOSA operation"):
        translate("util.func public @main() { }\n" + ABS.replace("@main", "private @helper"))


@pytest.mark.parametrize(
    ("literal", "type", "expected"),
    [
        ("[[1, 0], [0, 2]], [2.5, -1.0]", "2x3xf32", [[0, 0, -1], [2.5, 0, 0]]),
        ("[[0], [2]], 7", "3xi48", [7, 0, 7]),
        ("[2, 0], [-3, 5]", "3xi4", [5, 0, -3]),
        ("1, 0.5", "2x2xf16", [[0, 0], [0, 0.5]]),
        ("[[1], [2]], [true, false]", "3xi1", [False, True, False]),
        ('[[2], [1]], "0x01000200"', "3xi16", [0, 2, 1]),
        ("", "2xi8", [0, 0]),
        ("[[399999], [98304]], [1, 2]", "400000xi32", [0] * 98304 + [2] + [0] * 301694 + [1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sparse_constants(literal, type, expected):
    type = f"tensor<{type}>"
    text = returning(f"arith.constant sparse<{literal}> : {type}", type)
    assert load(translated_from_every_format(text)).outputs[0].numpy().tolist() == expected


def test_an_encoding_must_be_dismissed():
    encoded = ABS.replace("f32>", 'f32, "nhwc">')
    with pytest.raises(TranslationError, match="--ignore-attribute encoding"):
        translate(encoded)
    assert translated_from_every_format(encoded, ignore_attributes=["encoding"]) == translate(ABS)


def test_every_blocker_is_named_along_with_a_missing_function():
    blockers = "call @tick() : () -> ()\n%t = math.tan %x : tensor<2xf32>\n%r = "
    with pytest.raises(TranslationError, match=r"(?s)'tick' is not defined.*'math.tan' is not"):
        translate("func.func private @tick()\n" + ABS.replace("%r = ", blockers))


def test_the_scales_of_quantized_ends():
    signed = "tensor<2x!quant.uniform<i8<-127:127>:f32, 0.0123456789:-3>>"
    unsigned = "tensor<2x!quant.uniform<u8:f32, 0.5:128>>"
    per_axis = "tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>"
    arguments = f"%a: {signed}, %b: {per_axis}, %c: tensor<2xi8>"
    text = f"""func.func @main({arguments}) -> ({signed}, {unsigned}) {{
      %0 = tosa.bitwise_not %c : (tensor<2xi8>) -> tensor<2xi8>
      %1 = builtin.unrealized_conversion_cast %0 : tensor<2xi8> to {unsigned}
      return %a, %1 : {signed}, {unsigned}
    }}"""
    first, second = Quantization(0.0123456789, -3), Quantization(0.5, 128, is_unsigned=True)
    with ir.Context():
        module = ir.Module.parse(text)
    for graph in load(text), load(module):  # the second comes as bytecode
        known = [graph.quantization.get(tensor) for tensor in graph.inputs + graph.outputs]
        assert known == [first, None, None, first, second]


def test_value_names():
    text = """!t = tensor<f32>
    func.func private @f(%a: !t) -> !t { %inlined = tosa.abs %a : (!t) -> !t return %inlined : !t }
    func.func @main(%x: !t, %y: !t) -> !t {
      %0 = call @f(%x) : (!t) -> !t
      %r:2, // %not = this
        %z = tosa.custom %0 : (!t) -> (!t, !t, !t) %42 = tosa.abs %z : (!t) -> !t
      return %42 : !t
    }"""
    graph = pipeline.read(Source("m", text.encode()), Options(), Report(), Progress()).graph
    names = [graph.origins.value_names(owner.origin) for owner in [graph.main, *graph.operators]]
    assert names == [["%x", "%y"], [], ["%r#0", "%r#1", "%z"], ["%42"]]


@pytest.mark.parametrize("format", ["mlir", "mlirbc"])
@pytest.mark.parametrize(
    "literal", [f'"0x{"01" * 20_000}"', str([1] * 20_000)], ids=["hex", "list"]
)
def test_a_graph_keeps_nothing_of_the_front_end(format, literal):
    text = returning(f"arith.constant dense<{literal}> : tensor<20000xi8>", "tensor<20000xi8>")
    graph = load(text if format == "mlir" else translate(text, format=format))
    found, pending = {}, [graph]
    while pending:
        item = pending.pop()
        if id(item) not in found and not isinstance(item, type | type(sys)):
            found[id(item)] = type(item).__module__
            globals = getattr(item, "__globals__", None)
            pending += [inner for inner in gc.get_referents(item) if inner is not globals]
    assert "tosa_translate.support.source" in found.values()
    assert not [name for name in found.values() if "mlir" in name]
    assert graph.outputs[0].numpy().sum(dtype=int) == 20_000


@pytest.mark.parametrize(
    ("sabotage", "reason"),
    [
        ("sys.modules['torch_mlir'] = None", "torch-mlir cannot be imported"),
        ("from torch_mlir._mlir_libs import _mlir; del _mlir.ir.FileLineColLoc", "is too old"),
    ],
)
def test_unusable_bindings(sabotage, reason):
    program = f"import sys; {sabotage}; from tosa_translate.cli.main import run; run()"
    done = run(sys.executable, "-c", program, "--check", input=models.SIMPLE.encode(), check=False)
    message = done.stderr.decode()
    assert done.returncode == 1
    assert reason in message
    assert "pip install" in message
    assert "Traceback" not in message


ARGMIN = "%index = tosa.argmin %step {axis = 0 : i32} : (!t) -> tensor<i64>\n"


@needs.arm
@pytest.mark.parametrize("draft_operator", ["", ARGMIN], ids=["variables", "and a draft operator"])
def test_another_build_reads_our_bytecode(draft_operator):
    text = GLOBALS.replace("  return", draft_operator + "return")
    contents = [translate(text, format=format) for format in ("mlir", "mlirbc")]
    from_text, from_bytecode = (run(arm_file("tosa-opt"), input=c).stdout for c in contents)
    assert contents[1].startswith(b"ML\xefR")
    assert from_bytecode == from_text
    assert translate(contents[1]) == translate(text)
