"""For lit: runs a .tosa file without inputs in Arm's reference model, and prints its outputs.

usage: evaluate.py MODEL.tosa [NUMBER_OF_OUTPUTS]
"""

import sys
from pathlib import Path

from tools import run_reference

count = int(sys.argv[2]) if len(sys.argv) > 2 else 1
for index, array in enumerate(run_reference(Path(sys.argv[1]), outputs=count)):
    print(f"out{index}: {array.dtype} {array.tolist()}")
