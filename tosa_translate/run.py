"""`python -m tosa_translate.run` is the tosa-run command.

Importing this module makes it the package's attribute `run`, in place of the function of that
name. So it can be called as that function too.
"""

import sys
from types import ModuleType

if __name__ == "__main__":
    from .cli.run import run as run_command

    run_command()
else:
    from .running import run

    class _CallableModule(ModuleType):
        __call__ = staticmethod(run)

    sys.modules[__name__].__class__ = _CallableModule
