# SPDX-License-Identifier: BSD-3-Clause
"""--verify passes on sound data of every awkward size, and fails on spoilt data."""

import json
import os
import unittest

from tool import ToolTest, fresh_url

RELAY = os.environ["RPCRDMA_RELAY"]
OPS = ("echo", "read", "write")
RECEIVERS = [("echo", "server"), ("write", "server"), ("echo", "client"), ("read", "client")]
# Each with a size to try it at, and the offset at which it shows.
FAULTS = [("flip", 70001, "70000"), ("swap", 101, r"\d"), ("stale", 101, r"\d")]


class Verify(ToolTest):
    def check_sizes(self, url, sizes, size_count, depth, count, *args):
        for op in OPS:
            with self.subTest(op=op, sizes=sizes, depth=depth):
                result = self.measure(url, "--verify", "--op", op, "--size", sizes,
                                      "--depth", depth, "--count", count, *args)
                self.assertEqual((result["ops"], result["errors"], result["error_events"]),
                                 (size_count * count, 0, 0))
                self.assertEqual({point["depth"] for point in result["points"]}, {depth})

    def test_small_sizes_and_the_inline_threshold(self):
        # The headers differ with the op and the direction, and none is as long as 200 bytes.
        url = self.serve()
        for depth, count in (1, 2), (128, 160):
            self.check_sizes(url, "0,1,3,3832-4160,65537", 333, depth, count)

    def test_the_smallest_inline_threshold(self):
        self.check_sizes(self.serve("--inline-size", "1k"), "760-1088", 329, 4, 8)

    def test_large_sizes(self):
        url = self.serve()
        self.check_sizes(url, "1m,16m", 2, 1, 2)
        self.check_sizes(url, "1m", 1, 128, 140)
        self.check_sizes(url, "16m", 1, 4, 6)

    def through_relay(self, server, op, size, status, *relay_args):
        url = fresh_url()
        relay = self.listen(url, "--server", server, *relay_args, program=RELAY)
        client = self.start("run", url, "--verify", "--json", "--op", op, "--size", size,
                            "--depth", 1, "--count", 5)
        output, errors = self.finish(client, status)
        self.stop(relay)
        result = json.loads(output)
        return result["ops"], result["errors"], errors

    def test_the_relay_itself_does_no_harm(self):
        server = self.serve()
        for op in OPS:
            self.assertEqual(self.through_relay(server, op, "101,70001", 0), (10, 0, ""))

    def test_spoilt_data_is_caught_where_it_arrives(self):
        server = self.serve()
        for op, receiver in RECEIVERS:
            for fault, size, offset in FAULTS:
                with self.subTest(op=op, receiver=receiver, fault=fault):
                    ops, errors, message = self.through_relay(
                        server, op, size, 1, "--fault", fault, f"--in-reply={receiver == 'client'}")
                    self.assertEqual((ops, errors), (2, 1))
                    self.assertRegex(
                        message, f"data mismatch: the {receiver} .* offset {offset} of {size}")


unittest.main()
