"""--summary, --diff and the drawing."""

import json

import models
import needs
import numpy as np
import pytest
from tools import ours, run

from tosa_translate import load, translate
from tosa_translate.views.diff import differences


def test_summary():
    summary = json.loads(ours("--summary=json", input=translate(models.RICH)).stdout)
    assert summary["version"] == "1.0"
    assert summary["outputs"][1] == {"name": "TosaOutput_1", "type": "i8", "shape": [2, 2]}
    assert summary["variables"][0]["symbol"] == 'run"ning total'
    assert summary["regions"] == ["main", "cond_0", "body_0"]
    assert summary["operators"]["CONST"] == 4
    assert summary["weight_bytes"] == {"f32": 32, "shape": 16, "i32": 8, "i8": 4}
    assert summary["needs"]["extensions"] == ["EXT-CONTROLFLOW", "EXT-VARIABLE"]
    text = ours("--summary", input=models.RICH.encode()).stdout.decode()
    assert "  TosaInput_1: i32 []\n" in text
    assert "  profiles: PRO-INT, PRO-FP\n" in text


def test_only_a_summary_goes_with_an_output(tmp_path):
    model = models.RICH.encode()
    assert b"level: 8K" in ours("--check", "-o", "no.tosa", input=model, cwd=tmp_path).stdout
    done = ours("--summary", "json", "-o", "m.tosa", input=model, cwd=tmp_path)
    assert json.loads(done.stdout)["version"] == "1.0"
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [translate(model)]


def test_names_order_and_form_do_not_count():
    lines = models.RICH.replace("%y", "%other").replace("total", "sum").splitlines()
    lines.insert(9, lines.pop(next(i for i, line in enumerate(lines) if "tosa.reshape" in line)))
    assert differences(load(translate(models.RICH, format="json")), load("\n".join(lines))) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tosa.sub", "tosa.add", "the operators differ\n  first:  SUB layer_"),
        ("%r#1, %v", "%v, %r#1", "VARIABLE_READ"),
        ("max_val = 6.0", "max_val = 5.0", "max_val is 6.0 against 5.0"),
        ("IGNORE", "PROPAGATE", "nan_mode is 'IGNORE' against 'PROPAGATE'"),
        ("8040", "0041", "the constant is [1.0, 2.0, 3.0, 4.0] against [1.0, 2.0, 3.0, 8.0]"),
        ("dense<0.5>", "dense<0.25>", "the variable holds another value"),
        ("%n, %i", "%i, %n", "another value is used"),
        ("%n: tensor<i32>", "%n: tensor<i32>, %more: !row", "the inputs differ"),
        ("    return", "%dead = tosa.abs %x : (!row) -> !row return", "has no partner"),
        (
            "    return",
            'tosa.variable_write @"run\\22ning total", %x : !row return',
            "VARIABLE_WRITE",
        ),
    ],
)
def test_the_first_difference_is_named(old, new, message):
    assert message in differences(load(models.RICH), load(models.RICH.replace(old, new)))[0]


def test_the_command(tmp_path):
    values = np.arange(1000.0)
    translate(models.with_weights(values), tmp_path / "a.tosa")
    translate(models.with_weights(values, "resource"), tmp_path / "same.mlir")
    values[[3, 7]] += 0.5
    translate(models.with_weights(values), tmp_path / "b.json")
    assert (
        ours("--diff", "a.tosa", "same.mlir", cwd=tmp_path).stdout == b"the models are the same\n"
    )
    done = ours("--diff", "a.tosa", "b.json", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert b"differs in 2 of 1000 values, by up to 0.5" in done.stdout


@needs.graphviz
def test_graphviz_draws_it():
    graph = load(models.RICH)
    graph.inputs[0].name = 'x"]; evil [label="'
    drawing = json.loads(run("dot", "-Tjson", input=translate(graph, format="dot")).stdout)
    labels = {item["name"]: item["label"] for item in drawing["objects"]}
    assert [label for name, label in labels.items() if "cluster" in name] == ["cond_0", "body_0"]
    assert graph.inputs[0].name in labels.values()
