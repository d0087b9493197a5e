"""The command as a step of an mlir-opt pipeline: passes run in order, and the module goes on."""

from __future__ import annotations

import io
import re
from argparse import Namespace
from typing import Any, BinaryIO

from .. import pipeline
from ..formats.mlir import target_env
from ..options import Options
from ..pipeline import Model
from ..support.diagnostics import Place, Refusal, failure, flag_with
from ..support.output import STDOUT
from ..support.source import Source
from ..support.string_literals import STRING
from .command import DEFAULT_OUTPUT, Command, refuse_mlir_as_model
from .pass_syntax import UPSTREAM, Step, steps_of

_FILE, _SCHEMA = "tosa-flatbuffer-filename", "tosa-flatbuffer-schema"
_RETAIN = "retain-graph-input-output-names"
_STRICT = "strict-op-spec-alignment"
_LENIENT = "allow-invalid-op-datatype-combinations"


def takes_input(args: Namespace) -> bool:
    """A first pass that deserializes discards the input, so none need be given."""
    steps = steps_of(args.passes)
    return args.input is not None or not steps or not steps[0].name.startswith("tosa-deserialize")


def run_steps(command: Command, source: Source, out: BinaryIO) -> None:
    output = command.args.output or ""
    flags = f"--tosa-serialize {flag_with(f'--{_FILE}', output)}"
    refuse_mlir_as_model(output, "passes", f"give {flags} in place of -o")
    module = _Module(command, source)
    for step in steps_of(command.args.passes):
        module.run(step)
    if not module.took_stdout or command.args.output not in (None, STDOUT):
        module.pass_on(out)


def _is_set(value: str) -> bool:
    return value.lower() in ("true", "1")


class _Module:
    """It stays the input's own text for as long as no pass changes it."""

    def __init__(self, command: Command, source: Source) -> None:
        self.command, self.source, self.options = command, source, command.options
        self.target_env: str | None = None
        self.live: Any = None  # what MLIR's own passes left
        self.is_changed = self.took_stdout = False

    def run(self, step: Step) -> None:
        if step.name == UPSTREAM:
            self._upstream(step.text)
        elif step.name.startswith("tosa-serialize"):
            self._serialize(step)
        elif step.name.startswith("tosa-deserialize"):
            self._deserialize(step)
        elif step.name == "tosa-validate":
            self._validate(step)
        elif step.name == "tosa-attach-target":
            try:
                self.target_env = target_env.spell(**step.options(*target_env.FIELDS))
            except Refusal as refusal:
                raise failure(Place(f"--{step.name}"), refusal.message, refusal.help) from None
            self.is_changed = True
        else:
            step.options()
            self.is_changed = True

    def _load(self, options: Options, *, any_width: bool = False) -> Model:
        if self.target_env and not options.tosa_version:
            options = options._replace(tosa_version=target_env.target(self.target_env).version)
        model = self.command.load(self.source, options, any_width=any_width)
        env = self.target_env or model.imported.target_env
        return model._replace(imported=model.imported._replace(target_env=env))

    def _as_mlir(self) -> Model:
        return self._load(self.options._replace(retain_names=True, validate=False), any_width=True)

    def _serialize(self, step: Step) -> None:
        given, args = step.options(_FILE, _SCHEMA, _RETAIN), self.command.args
        path = given.get(_FILE) or args.tosa_flatbuffer_filename or DEFAULT_OUTPUT
        retain = _is_set(given[_RETAIN]) if _RETAIN in given else self.options.retain_names
        is_json = step.name.endswith("json") or pipeline.format_named_by(path) == "json"
        model = self._load(self.options._replace(retain_names=retain))
        self.command.write_file(model, "json" if is_json else "tosa", path)
        self.took_stdout |= path == STDOUT

    def _deserialize(self, step: Step) -> None:
        given = step.options(_FILE, _SCHEMA)
        path = given.get(_FILE) or self.command.args.tosa_deserialize_filename
        if not path:
            raise failure(
                Place(f"--{step.name}"), "no file to read", "add --tosa-deserialize-filename=FILE"
            )
        self.source, self.live, self.target_env = self.command.open(path), None, None
        pipeline.expect_format(self.source, "json" if step.name.endswith("json") else "tosa")

    def _validate(self, step: Step) -> None:
        """As in MLIR, the target's profiles and extensions count only when asked for."""
        given = step.options(_LENIENT, _STRICT, "validate-function-signature")
        options = self.options._replace(validate=not _is_set(given.get(_LENIENT, "")))
        if env := self.target_env or self._as_mlir().imported.target_env:
            target = target_env.target(env)
            options = options._replace(level=target.level)
            if _is_set(given.get(_STRICT, "")):
                options = options._replace(profiles=target.profiles, extensions=target.extensions)
        self._load(options)

    def _upstream(self, passes: str) -> None:
        from ..formats.mlir import live

        text = self.source if self.live and not self.is_changed else self._printed()
        self.live, self.is_changed = live.run_passes(text, passes), False
        self.source = Source(f"{self.source.name} after {passes}", live.serialized(self.live))
        self.options = self.options.already_applied()

    def _printed(self) -> Source:
        self.command.write(self._as_mlir(), "mlir", text := io.BytesIO())
        return Source(self.source.name, text.getvalue())

    def pass_on(self, out: BinaryIO) -> None:
        args, format = self.command.args, pipeline.format_of(self.source)
        wanted = "mlirbc" if args.emit_bytecode else "mlir"
        if self.live and not self.is_changed:
            from ..formats.mlir.live import serialized

            out.write(
                serialized(
                    self.live, bytecode=args.emit_bytecode, generic=args.mlir_print_op_generic
                )
            )
        elif self.is_changed or format != wanted or args.mlir_print_op_generic:
            self.command.write(self._as_mlir(), wanted, out)
        elif format == "mlirbc":
            out.writelines(self.source.chunks(0, len(self.source.content)))
        else:
            _copy_without_comments(self.source, out)


def _copy_without_comments(source: Source, out: BinaryIO) -> None:
    """FileCheck would find each of its CHECK lines in the line itself."""
    text, copied = source.content, source.start
    at = copied
    while match := re.compile(rb'"0x|%s|[ \t]*//[^\r\n]*' % STRING).search(text, at):
        at = match.end()
        if match[0] == b'"0x':
            at = source.find(b'"', at) + 1 or len(text)
        elif not match[0].startswith(b'"'):
            out.writelines(source.chunks(copied, match.start()))
            copied = at
    out.writelines(source.chunks(copied, len(text)))
    out.write(b"" if text[-1:] == b"\n" else b"\n")
