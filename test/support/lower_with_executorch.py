"""Quantizes and lowers a small network with ExecuTorch, in ExecuTorch's environment.

It writes arm.tosa with Arm's serializer and ours.tosa with ours, in the current folder.
"""

import multiprocessing
import sys
from pathlib import Path

import torch
from executorch.exir import to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import tosa_translate.serializer


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = torch.nn.Conv2d(3, 8, 3, padding=1)
        self.depthwise = torch.nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.head = torch.nn.Linear(8 * 4 * 4, 10)

    def forward(self, x):
        x = self.stem(x).relu()
        x = torch.max_pool2d(x + self.depthwise(x).sigmoid(), 2)
        return self.head(x.flatten(1))


def lower(serializer):
    if serializer == "ours":
        sys.modules["tosa_serializer"] = tosa_translate.serializer
    from executorch.backends.arm.quantizer import TOSAQuantizer, get_symmetric_quantization_config
    from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
    from executorch.backends.arm.tosa.partitioner import TOSAPartitioner

    torch.manual_seed(0)
    example = (torch.randn(1, 3, 8, 8),)
    spec = TosaCompileSpec("TOSA-1.0+INT").dump_intermediate_artifacts_to(serializer)
    spec.dump_debug_info(TosaCompileSpec.DebugMode.TOSA)
    quantizer = TOSAQuantizer(spec).set_global(get_symmetric_quantization_config())
    observed = prepare_pt2e(torch.export.export(Net().eval(), example).module(), quantizer)
    observed(*example)
    program = torch.export.export(convert_pt2e(observed), example)
    lowered = to_edge_transform_and_lower(program, partitioner=[TOSAPartitioner(spec)])
    delegate = lowered.exported_program().graph_module.lowered_module_0
    Path(f"{serializer}.tosa").write_bytes(delegate.processed_bytes)


# The back end binds its serializer when it is imported, so each needs a process of its own.
for name in "arm", "ours":
    process = multiprocessing.get_context("fork").Process(target=lower, args=(name,))
    process.start()
    process.join()
    assert process.exitcode == 0
