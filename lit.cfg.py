"""The lit suite in test/lit. Run it with `lit -sv .`"""

import os
import shlex
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parent
sys.path.insert(0, str(root / "test" / "support"))
from tools import ARM, ORACLES_ARE_REQUIRED, arm_file, is_available  # noqa: E402

config = globals()["config"]
config.name = "tosa-translate"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(root / "test" / "lit")
config.test_exec_root = str(root / "build" / "lit")

scripts = os.path.dirname(sys.executable)
config.environment["PATH"] = os.pathsep.join([scripts, os.environ["PATH"]])
config.environment["PYTHONPATH"] = str(root)
config.environment["TOSA_TRANSLATE_VERIFY_EACH"] = "1"
config.environment["TOSA_TRANSLATE_ENVS"] = str(ARM.parents[1])

python = shlex.quote(sys.executable)
config.substitutions += [
    ("%json", "tosa-translate --serialize-json"),
    ("%roundtrip", "tosa-translate --serialize --deserialize"),
    ("%errors", "tosa-translate --check --split-input-file --verify-diagnostics"),
    ("%evaluate", f"{python} {shlex.quote(str(root / 'test' / 'support' / 'evaluate.py'))}"),
    ("%python", python),
]
lit_config = globals()["lit_config"]
with_oracles = "no-oracles" not in lit_config.params
if with_oracles and is_available("arm"):
    config.available_features.add("arm")
    config.substitutions.append(("%arm-translate", shlex.quote(str(arm_file("tosa-translate")))))
elif with_oracles and ORACLES_ARE_REQUIRED:
    lit_config.fatal("there is no environment with Arm's tools")
