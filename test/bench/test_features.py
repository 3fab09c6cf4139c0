# SPDX-License-Identifier: BSD-3-Clause
"""Each feature that bench/compare times still runs to its end."""

import os
import unittest

from tool import ToolTest, fresh_url


class Features(ToolTest):
    def feature(self, name, url, *args):
        return self.start(name, "--url", url, "--time", "5ms", "--depth", 3, *args,
                          program=os.environ["RPCRDMA_FEATURES"])

    def ready(self, *args):
        process = self.feature(*args)
        self.addCleanup(self.stop, process)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def assert_did_work(self, process):
        self.assertGreater(float(self.finish(process)[0].split()[-1]), 0)

    def test_against_the_bench_server(self):
        url = self.serve()
        self.ready("hold", url, "--connections", 3)
        for name in ("async", "blocking", "shared-memory", "private-memory", "unregistered",
                     "scatter", "long", "loopback", "connect", "engine", "trace"):
            with self.subTest(name):
                self.assert_did_work(self.feature(name, url, "--size", 20001))

    def test_replies_from_another_thread(self):
        url = fresh_url()
        self.ready("serve-threaded", url)
        self.assert_did_work(self.feature("async", url))

    def test_backchannel(self):
        url = fresh_url()
        caller = self.ready("call-back", url)
        self.ready("answer-callbacks", url)
        self.assert_did_work(caller)


unittest.main()
