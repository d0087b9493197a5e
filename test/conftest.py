import os
import re

import pytest
from tools import ORACLES_ARE_REQUIRED, SHARED

# Also for the commands that the tests start.
os.environ["TOSA_TRANSLATE_VERIFY_EACH"] = "1"

# The reasons to skip that installing a tool would not take away.
ALLOWED_SKIPS = r"/dev/|/proc|can read none" + r"|shared|empty parameter set" * (
    not SHARED.exists()
)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if ORACLES_ARE_REQUIRED and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not re.search(ALLOWED_SKIPS, reason):
            report.outcome, report.longrepr = "failed", f"no test may skip here: {reason}"
    return report
