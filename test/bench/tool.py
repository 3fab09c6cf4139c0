# SPDX-License-Identifier: BSD-3-Clause
"""Runs rpcrdma-bench as a user would."""

import atexit
import json
import os
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path

BENCH = os.environ["RPCRDMA_BENCH"]
PATIENCE_S = 240

# DPDK's usual place for its sockets may belong to another user, which would draw a warning.
_runtime_directory = tempfile.TemporaryDirectory()
atexit.register(_runtime_directory.cleanup)
os.environ["RUNTIME_DIRECTORY"] = _runtime_directory.name


def fresh_url():
    return f"shm://test-{uuid.uuid4().hex}"


class ToolTest(unittest.TestCase):
    def scratch(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        return Path(directory.name)

    def start(self, *args, program=BENCH, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [program, *map(str, args)]
        process = subprocess.Popen(command, text=True, errors="replace", **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        """Returns its output and its errors."""
        output, errors = process.communicate(timeout=PATIENCE_S)
        self.assertEqual(process.returncode, status, f"{process.args}: {errors}")
        return output, errors

    def stop(self, server):
        """A server that has not ended yet must end cleanly."""
        if server.returncode is None:
            server.terminate()
            self.finish(server)

    def listen(self, url, *args, **options):
        server = self.start(*args, url, **options)
        self.addCleanup(self.stop, server)
        self.assertEqual(server.stdout.readline(), f"listening on {url}\n")
        return server

    def serve(self, *args, **options):
        """Returns the URL of a new server."""
        url = fresh_url()
        self.listen(url, "serve", *args, **options)
        return url

    def measure(self, url, *args, **options):
        """Returns the JSON of a run that succeeds in silence."""
        output, errors = self.finish(self.start("run", url, "--json", *args, **options))
        self.assertEqual(errors, "")
        return json.loads(output)

    def assert_refused(self, status, args, *words):
        """The tool ends with this status and one line that has these words."""
        errors = self.finish(self.start(*args), status)[1]
        self.assertEqual(len(errors.splitlines()), 1, errors)
        for word in words:
            self.assertIn(word, errors)
        return errors
