"""`python -m tosa_translate.run` is the tosa-run command."""

if __name__ != "__main__":  # an import would put this module in the place of the function
    raise ImportError("tosa_translate.run is a function; write: from tosa_translate import run")

from .cli.run_main import run

run()
