"""`python -m tosa_translate`, which works even where Arm's package has taken the command's name."""

from .cli.main import run

run()
