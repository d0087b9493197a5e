"""python -m tosa_translate.testgen"""

from ..cli.testgen import run

run()
