"""--help shows the common jobs on a screen or two, and --help-all shows every flag."""

import re
import shlex

import pytest

from tosa_translate.cli import arguments, run_arguments
from tosa_translate.targets import CONSUMERS

COMMANDS = {"tosa-translate": arguments, "tosa-run": run_arguments}
FOR_OTHER_TOOLS = {
    "tosa-translate": {"--serialize", "--pass-pipeline", "--split-input-file"},
    "tosa-run": {"--test_desc", "--tosa_level"},
}
each_command = pytest.mark.parametrize("command", COMMANDS)


def printed(command, flag, capsys):
    with pytest.raises(SystemExit) as stop:
        COMMANDS[command].parse([flag])
    assert stop.value.code == 0
    return capsys.readouterr().out


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def declared_flags(command):
    actions = COMMANDS[command]._parser()._actions
    return {flag for action in actions for flag in action.option_strings}


@each_command
def test_the_short_help_fits_a_screen_or_two(command, capsys):
    text = printed(command, "--help", capsys)
    lines = text.splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 80
    assert printed(command, "-h", capsys) == text


@each_command
def test_the_short_help_has_only_common_flags_that_exist(command, capsys):
    flags = flags_in(printed(command, "--help", capsys))
    assert "--help-all" in flags
    assert flags <= declared_flags(command) - FOR_OTHER_TOOLS[command]


@each_command
def test_the_common_jobs_come_first_and_are_valid_command_lines(command, capsys):
    text = printed(command, "--help", capsys).replace("\\\n", "")
    before_the_flags = text[: text.index("\n  -")]
    jobs = re.findall(rf"(?m)^    {command} (.*)", before_the_flags)
    assert len(jobs) >= 4
    for job in jobs:
        COMMANDS[command].parse(shlex.split(job))


def test_the_short_help_names_every_consumer(capsys):
    words = re.findall(r"[\w-]+", printed("tosa-translate", "--help", capsys))
    assert set(CONSUMERS) <= set(words)


@each_command
def test_the_whole_help_has_every_flag(command, capsys):
    flags = flags_in(printed(command, "--help-all", capsys))
    assert flags >= declared_flags(command) >= FOR_OTHER_TOOLS[command]


@pytest.mark.parametrize("flag", ["-help", "-help-all"])
def test_one_dash_serves_as_in_llvm(flag, capsys):
    wanted = printed("tosa-translate", f"-{flag}", capsys)
    assert printed("tosa-translate", flag, capsys) == wanted
