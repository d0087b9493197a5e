"""Builds and writes 25 million f32 weights. usage: serializer_program.py MODULE OUTPUT"""

import importlib
import sys
from pathlib import Path

import numpy as np

ts = importlib.import_module(sys.argv[1])
ser = ts.TosaSerializer()
value = ser.addPlaceholder([1, 1, 1000], ts.DType.FP32)
zero = ser.addConst([1], ts.DType.FP32, [0.0])
for _ in range(25):
    layer = np.full((1, 1000, 1000), 0.001, np.float32)
    weight = ser.addConst(layer.shape, ts.DType.FP32, layer)
    product = ser.addIntermediate([1, 1, 1000], ts.DType.FP32)
    attribute = ts.TosaSerializerAttribute()
    attribute.MatMulAttribute()
    operands = [value.name, weight.name, zero.name, zero.name]
    ser.addOperator(ts.Op.MATMUL, operands, [product.name], attribute)
    value = product
ser.addOutputTensor(value)
Path(sys.argv[2]).write_bytes(ser.serialize())
