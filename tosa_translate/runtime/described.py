"""Runs the test that a desc.json describes, with the files that Arm's reference model uses."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence

from ..formats import npy
from ..formats.arrays import FileArray
from ..formats.description import Description
from ..formats.ports import Port, check_dtype, converted, ports_of, shape_text
from ..formats.samples import misfit
from ..formats.samples.columns import adapted
from ..interpreter import Interpreter
from ..ir.graph import Tensor
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import Place, Refusal, brief, failure
from ..support.output import replacing_all
from ..support.protection import note_input
from .session import Session, parts


class DescribedTest:
    def __init__(self, path: str, description: Description, session: Session, folder: str) -> None:
        """`folder` has the inputs and the variables."""
        self.path, self.session, graph = path, session, session.graph
        assert isinstance(session.engine, Interpreter)
        self._values = session.engine.variables
        self._inputs = self._files(session.inputs, description.inputs, "ifm", folder)
        self._outputs = self._files(session.outputs, description.outputs, "ofm", "")
        self._variables = {
            symbol: os.path.join(folder, file)
            for symbol, tensor in graph.variables.items()
            if (file := description.variables.get(tensor.name or ""))
        }

    def _files(
        self, ports: Sequence[Port], files: Mapping[str, str], side: str, folder: str
    ) -> list[str]:
        names = [port.tensor.name or "" for port in ports]
        if files.keys() != set(names):
            listed = ", ".join(map(brief, dict.fromkeys(names))) or "none"
            message = f'"{side}_name" does not list the tensors that the model has: {listed}'
            raise failure(Place(self.path), message, "tosa-translate --desc writes a good one")
        paths = (os.path.join(folder, files[name]) for name in names)
        pairs = zip(ports, paths, strict=True)
        return [npy.scales_file(path) if port.is_scales else path for port, path in pairs]

    def load_variables(self) -> None:
        for symbol, file in self._variables.items():
            port = _port(self.session.graph.variables[symbol])
            self._values.write(symbol, _read(file, port))

    def run(self, output_folder: str) -> None:
        """Writes the outputs and the variables' new values, all or none."""
        session = self.session
        for file in self._inputs:  # but not the variables' files, which are there to be updated
            note_input(file)
        outputs = session.run(list(map(_read, self._inputs, session.inputs)))
        paths = [os.path.join(output_folder, file) for file in self._outputs]
        results = [*zip(paths, session.outputs, outputs, strict=True), *self._variable_results()]
        contents = {path: npy.npy(port.dtype, array) for path, port, array in results}
        with replacing_all(contents.items()):
            pass

    def _variable_results(self) -> Iterator[tuple[str, Port, Array]]:
        variables = self._values
        for symbol, file in self._variables.items():
            tensor = self.session.graph.variables[symbol]
            if tensor.is_constant or symbol in variables.values:
                yield file, _port(tensor), parts(tensor, variables.read(symbol))[0]


def _port(variable: Tensor) -> Port:
    return ports_of([variable], "variable")[0]


def _read(file: str, port: Port) -> Array:
    """The type must be the port's own, and any shape of the right size will do."""
    stored = adapted(FileArray(file), port)
    try:
        check_dtype(stored.dtype, port)
        if stored.dtype.itemsize != (wanted := numpy_dtype(port.dtype)).itemsize or (
            port.dtype.floating and stored.dtype.kind == "i"
        ):
            raise Refusal(f"is {stored.dtype.name}", f"give {wanted.name}")
        array = stored.read()
        if port.tensor.type.is_static and array.size == math.prod(port.shape or ()):
            array = array.reshape(port.shape or ())
        if not port.takes(array.shape):
            raise Refusal(f"has the shape {shape_text(array.shape)}")
        return converted(array, port.dtype)
    except Refusal as refusal:
        raise misfit(file, port, refusal) from None
