import os
import re

import pytest
from tools import ORACLES_ARE_REQUIRED, ROOT, SHARED

# Also for the commands that the tests start.
os.environ["TOSA_TRANSLATE_VERIFY_EACH"] = "1"

# The reasons to skip that installing a tool would not take away.
ALLOWED_SKIPS = r"/dev/|/proc|can read none" + r"|shared|empty parameter set" * (
    not SHARED.exists()
)


def pytest_addoption(parser):
    parser.addoption("--no-oracles", action="store_true", help="only tests with no outside tool")


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("--no-oracles") and collection_path == ROOT / "test/oracle") or None


def pytest_collection_modifyitems(config, items):
    def needs_an_oracle(item):
        return any("oracle" in mark.kwargs for mark in item.iter_markers("skipif"))

    if config.getoption("--no-oracles"):
        config.hook.pytest_deselected(items=list(filter(needs_an_oracle, items)))
        items[:] = [item for item in items if not needs_an_oracle(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if ORACLES_ARE_REQUIRED and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not re.search(ALLOWED_SKIPS, reason):
            report.outcome, report.longrepr = "failed", f"no test may skip here: {reason}"
    return report
