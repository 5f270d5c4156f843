"""Support for Python tests: a temporary directory, a shell runner, and CTest's skip status."""

import importlib
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE_DIR = Path(os.environ["SOURCE_DIR"])
BINARY_DIR = Path(os.environ["BINARY_DIR"])


class ShellTestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="lexmill-test-")
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, "/")
        os.chdir(directory.name)

    def run_shell(self, script):
        """Runs `script` in bash, asserts that every command succeeds, and returns its stdout."""
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        result = subprocess.run(command, check=False, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
        self.assertEqual(result.returncode, 0, f"\n{script}\n{result.stdout}{result.stderr}")
        return result.stdout


def import_or_skip(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise unittest.SkipTest(f"no {name}; run scripts/install-readers") from None


def main():
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
