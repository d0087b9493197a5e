"""python -m tosa_translate.testgen"""

from ..cli.testgen_main import run

run()
