"""%list INPUT [FLAGS]: translates each part of INPUT to JSON, and prints a line to an operator.

    version 1.0.0
    main(TosaInput_0: INT32[2]) -> (TosaOutput_0)
      ADD(TosaInput_0, INT32{1, -2}) -> TosaOutput_0: INT32[2]
      const layer_0: INT32[2] = 01000000 feffffff
    end

A constant operand is shown by its values. The constants and variables follow the operators, with
their bytes. Nothing here is the package's, so a fault of its writer cannot hide in its reader.
"""

import json
import struct
import subprocess
import sys

FORMATS = {"INT8": "b", "INT16": "h", "INT32": "i", "INT64": "q", "FP16": "e", "FP32": "f"}
WIDTHS = {"INT16": 2, "FP16": 2, "BF16": 2, "INT32": 4, "FP32": 4, "INT48": 6, "INT64": 8}


def typed(tensor):
    if "type" not in tensor:
        return f"{tensor['name']}: shape<{tensor.get('rank', 0)}>"
    sizes = "[*]" if tensor.get("is_unranked") else tensor.get("shape", [])
    scaled = f" scaled by {tensor['scale_type']}" if "scale_type" in tensor else ""
    return f"{tensor['name']}: {tensor['type']}{sizes}{scaled}"


def stored(tensor):
    words = bytes(tensor["data"]).hex(" ", -WIDTHS.get(tensor["type"], 1))
    scales = f" scales {bytes(tensor['scale_data']).hex(' ')}" if "scale_data" in tensor else ""
    return words + scales


def values(tensor):
    type = tensor.get("type", "shape")
    if format := {**FORMATS, "shape": "q"}.get(type):
        numbers = struct.iter_unpack("<" + format, bytes(tensor.get("data", [])))
        return type + "{" + ", ".join(str(number) for (number,) in numbers) + "}"
    return type + "{0x" + stored(tensor) + "}"


def show_block(block):
    tensors = {t["name"]: t for t in block.get("tensors", []) + block.get("shapes", [])}
    constants = [op["outputs"][0] for op in block["operators"] if op["op"].startswith("CONST")]
    inputs = ", ".join(typed(tensors[name]) for name in block["inputs"])
    print(f"{block['name']}({inputs}) -> ({', '.join(block['outputs'])})")
    for op in block["operators"]:
        if op["op"].startswith("CONST"):
            continue
        operands = ", ".join(values(tensors[n]) if n in constants else n for n in op["inputs"])
        attributes = "".join(f" {key}={value}" for key, value in op["attribute"].items())
        results = ", ".join(typed(tensors[name]) for name in op["outputs"])
        location = f" at {op['location']['text']}" if "location" in op else ""
        print(f"  {op['op']}({operands}){attributes} -> {results}{location}")
    for tensor in map(tensors.get, constants):
        print(f"  const {typed(tensor)} = {stored(tensor) if 'type' in tensor else values(tensor)}")
    for tensor in tensors.values():
        if tensor.get("variable"):
            value = stored(tensor) if tensor.get("data") else "nothing"
            print(f"  variable @{tensor['variable_name']} {typed(tensor)} = {value}")


def main():
    command = ["tosa-translate", *sys.argv[1:], "--serialize-json", "--split-input-file"]
    text = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    rest = text.stdout.decode().strip()
    while rest:
        graph, end = json.JSONDecoder().raw_decode(rest)
        rest, version = rest[end:].strip(), graph["version"]
        draft = " draft" if version.get("_draft", True) else ""
        print("version {_major}.{_minor}.{_patch}".format(**version) + draft)
        for region in graph["regions"]:
            (block,) = region["blocks"]
            assert block["name"] == region["name"]
            show_block(block)
        print("end")
    return text.returncode


sys.exit(main())
