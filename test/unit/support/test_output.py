"""Whatever happens, an output is whole or untouched."""

import os
import pty
import resource
import signal
import stat
import subprocess
import sys
import tempfile
import time

import models
import numpy as np
import pytest
from tools import ROOT, ours, run

from tosa_translate import translate

COMMAND = [sys.executable, "-m", "tosa_translate"]
HUGE = models.SIMPLE.replace("[1.0, -2.0, 0.5, 8.0]", "1.0").replace("4xf32", "500000000xf32")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "m.mlir").write_text(models.SIMPLE)
    (tmp_path / "old.tosa").write_bytes(b"old")
    return tmp_path


def assert_untouched(folder):
    assert (folder / "old.tosa").read_bytes() == b"old"
    assert sorted(os.listdir(folder)) == ["m.mlir", "old.tosa"]


def test_the_default_name(folder):
    assert ours("m.mlir", cwd=folder).stdout == b""
    assert (folder / "tosa_dump.tosa").read_bytes() == translate(models.SIMPLE)


@pytest.mark.parametrize("output", ["old.tosa", "-"])
def test_a_fault_that_shows_only_while_writing(folder, output):
    text = models.with_weights(np.zeros(300_000))
    (folder / "m.mlir").write_text(text.replace('00">', '0g">'))
    done = ours("m.mlir", "-o", output, cwd=folder, check=False)
    assert (done.returncode, done.stdout) == (1, b"")
    column = text.splitlines()[1].index('">')
    assert done.stderr.startswith(b"m.mlir:2:%d: error: expected a hex digit" % column)
    assert len(done.stderr) < 400
    assert_untouched(folder)


def test_no_room(folder):
    (folder / "m.mlir").write_text(HUGE)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = ours(
        "m.mlir", "-o", "old.tosa", "--desc", "d.json", cwd=folder, check=False, preexec_fn=limit
    )
    assert (done.returncode, done.stderr[:33]) == (1, b"old.tosa: error: cannot write it:")
    assert_untouched(folder)


def test_no_room_for_one_of_two_files(folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    command = sys.executable, "-m", "tosa_translate.run", ROOT / "examples/mlp.mlir", "--random"
    flags = "-o", "old.tosa", "--dump", "all.npz"
    done = run(*command, *flags, cwd=folder, check=False, preexec_fn=limit)
    assert (done.returncode, done.stderr[:32]) == (2, b"all.npz: error: cannot write it:")
    assert_untouched(folder)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_standard_output(folder):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*COMMAND, "m.mlir", "-o", "-"],
            cwd=folder,
            stdout=full,
            stderr=subprocess.PIPE,
            check=False,
        )
    assert done.returncode == 1
    assert b"No space left" in done.stderr
    assert b"Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="watches the process through /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing(folder, number):
    (folder / "m.mlir").write_text(HUGE)
    arguments = [*COMMAND, "m.mlir", "-o", "old.tosa", "--format=json"]

    def restore_interrupts():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(
        arguments,
        cwd=folder,
        stderr=subprocess.PIPE,
        preexec_fn=restore_interrupts,  # noqa: PLW1509
    ) as process:
        while process.poll() is None and bytes_written(process.pid) < 20 << 20:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.stderr.read() == b""
        assert process.wait() in (128 + number, -number)
    assert_untouched(folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_an_extension_module_starts(folder, number):
    """MLIR's bindings fill their enumerations through Python, and abort if that raises."""
    program = f"""if True:
        import enum, os, signal, sys
        from tosa_translate.cli.main import run

        def interrupting(self, name, value, plain=type(enum.Enum).__setattr__):
            if self.__module__.startswith("torch_mlir"):
                os.kill(os.getpid(), {number:d})
            plain(self, name, value)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        type(enum.Enum).__setattr__ = interrupting
        run()
    """
    arguments = [sys.executable, "-c", program, "m.mlir", "-o", "old.tosa"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (128 + number, b"")
    assert_untouched(folder)


def bytes_written(pid):
    with open(f"/proc/{pid}/io") as counts:
        return int(counts.read().split()[3])


@pytest.mark.parametrize(
    "output", ["missing/m.tosa", ".", "m.mlir", "./m.mlir", "old.tosa/x", "new/", "old.tosa/"]
)
def test_an_output_that_cannot_be(folder, output):
    done = ours("m.mlir", "-o", output, cwd=folder, check=False)
    assert done.returncode == 1
    assert b": error: " in done.stderr
    assert (folder / "m.mlir").read_text() == models.SIMPLE
    assert_untouched(folder)


@pytest.mark.parametrize("desc", [".", "missing/d.json", "old.tosa"])
def test_a_description_that_cannot_be_keeps_the_model_back(folder, desc):
    done = ours("m.mlir", "-o", "old.tosa", "--desc", desc, cwd=folder, check=False)
    assert done.returncode == 1
    assert_untouched(folder)


@pytest.mark.parametrize(
    "step",
    [
        ["m.mlir", "--tosa-serialize", "--tosa-flatbuffer-filename=old.tosa"],
        ["--tosa-deserialize", "--tosa-deserialize-filename=old.tosa"],
    ],
)
def test_the_module_cannot_go_to_the_file_of_a_pass(folder, step):
    (folder / "link").symlink_to("old.tosa")
    done = ours(*step, "-o", "link", cwd=folder, check=False)
    assert b"one file is named as input and output, or as two outputs" in done.stderr
    (folder / "link").unlink()
    assert_untouched(folder)


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="no /dev/shm")
def test_a_regular_file_under_dev_is_no_device():
    with tempfile.NamedTemporaryFile("w+", dir="/dev/shm") as file:
        print(models.SIMPLE, file=file, flush=True)
        done = ours(file.name, "-o", file.name, check=False)
    assert b"one file is named as input and output" in done.stderr


@pytest.mark.parametrize(
    ("closed", "failing"), [(0, ["-o", "old.tosa"]), (1, ["m.mlir", "-o", "-"]), (2, ["no.mlir"])]
)
def test_a_closed_standard_stream_fails_only_a_job_that_needs_it(folder, closed, failing):
    started = {"cwd": folder, "preexec_fn": lambda: os.close(closed)}
    done = ours(*failing, check=False, **started)
    assert (done.returncode, done.stdout) == (1, b"")
    assert closed == 2 or b": error: " in done.stderr
    assert_untouched(folder)
    ours("m.mlir", "-o", "old.tosa", **started)
    assert (folder / "old.tosa").read_bytes() == translate(models.SIMPLE)


def test_a_link_is_followed_and_a_mode_is_kept(folder):
    (folder / "link.tosa").symlink_to("old.tosa")
    (folder / "old.tosa").chmod(0o604)
    ours("m.mlir", "-o", "link.tosa", cwd=folder)
    assert (folder / "link.tosa").is_symlink()
    assert (folder / "old.tosa").read_bytes() == translate(models.SIMPLE)
    assert stat.S_IMODE((folder / "old.tosa").stat().st_mode) == 0o604


def test_a_new_file_follows_the_umask(folder):
    ours("m.mlir", "-o", "new.tosa", cwd=folder, umask=0o027)
    assert stat.S_IMODE((folder / "new.tosa").stat().st_mode) == 0o640


def test_a_fifo(folder):
    os.mkfifo(folder / "pipe")
    with subprocess.Popen([*COMMAND, "m.mlir", "-o", "pipe"], cwd=folder):
        assert (folder / "pipe").read_bytes() == translate(models.SIMPLE)
    assert (folder / "pipe").is_fifo()


def test_dev_stdout_that_leads_to_a_file(folder):
    with open(folder / "log", "ab", buffering=0) as log:
        log.write(b"before")
        subprocess.run(
            [*COMMAND, "m.mlir", "-o", "/dev/stdout"], cwd=folder, stdout=log, check=True
        )
    assert (folder / "log").read_bytes() == b"before" + translate(models.SIMPLE)


def test_a_long_pipe_in_and_a_closed_pipe_out():
    text = models.with_weights(np.arange(700_000)).encode()
    assert ours("-o", "-", input=text).stdout == translate(text)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--serialize"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(text)
        process.stdin.close()
        assert process.stderr.read() == b""


def test_progress_shows_on_a_terminal_only(folder):
    """The command waits for its input here, so the work is long without being heavy."""
    outer, inner = pty.openpty()
    arguments = [*COMMAND, "-o", "new.tosa"]
    with (
        subprocess.Popen(
            arguments, cwd=folder, stdin=subprocess.PIPE, stderr=subprocess.PIPE
        ) as piped,
        subprocess.Popen(arguments, cwd=folder, stdin=subprocess.PIPE, stderr=inner) as shown,
    ):
        os.close(inner)
        assert os.read(outer, 100).startswith(b"\rreading")
        shown.communicate(models.SIMPLE.encode())
        assert piped.communicate(models.SIMPLE.encode())[1] == b""
    os.close(outer)
