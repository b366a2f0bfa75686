"""What some tests need beyond foldc's own dependencies. They are skipped without it, except in CI."""

import os
import shutil
from importlib.util import find_spec

import pytest

STRICT = "FOLDC_TESTS_SKIP_NOTHING"
LACKING = "not installed: "


def need(*programs, modules=()):
    """Call it in a test, a fixture or at the top of a file, with the commands and Python modules that it uses."""
    lacking = [name for name in programs if not shutil.which(name)] + [name for name in modules if not find_spec(name)]
    if lacking and os.environ.get(STRICT):
        pytest.fail(f"{LACKING}{', '.join(lacking)}; {STRICT} forbids skipping", pytrace=False)
    if lacking:
        pytest.skip(LACKING + ", ".join(lacking), allow_module_level=True)
