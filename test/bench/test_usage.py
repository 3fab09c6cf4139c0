# SPDX-License-Identifier: BSD-3-Clause
"""Help, and the message and exit status of each kind of mistake."""

import time
import unittest

from tool import ToolTest, fresh_url


class Usage(ToolTest):
    def test_help_and_version(self):
        for args, word in [(["--help"], "serve"), (["run", "--help"], "--depth"),
                           (["serve", "-h"], "--cores"), (["--version"], "librpcrdma 0.")]:
            self.assertIn(word, self.finish(self.start(*args))[0])

    def test_bad_command_lines(self):
        url = fresh_url()
        for args, word in [(["frobnicate"], "'frobnicate'"), (["--fast"], "'--fast'"),
                           (["run"], "URL is missing"), (["serve"], "URL is missing"),
                           (["run", url, "extra"], "'extra'"), (["run", url, "-x"], "'-x'"),
                           (["run", url, "--size"], "--size needs a value"),
                           (["--config", "a.ini", "--config", "b.ini"], "twice"),
                           (["serve", url, "--depth", "1"], "'--depth'"),
                           (["run", url, "--cores", "0,0", "--connections", "1"], "--connections")]:
            with self.subTest(args):
                self.assert_refused(2, args, word)

    def test_a_bad_value_is_named_with_the_allowed_ones(self):
        for flag, values, allowed in [
            ("op", ["append"], "echo, null, read or write"),
            ("size", ["", "-1", "4q", "2g", "1,", "9-1", "0-1m", "0-8:x2", "1-8:0"],
             "from 0 to 1g"),
            ("depth", ["0", "65537", "1.5"], "from 1 to 65536"),
            ("time", ["0", "soon"], "a time from 1ms"),
            ("count", ["0", "1e3"], "a whole number from 1"),
            ("inline-size", ["1500", "128k"], "from 1k to 64k in steps of 1k"),
            ("trace-records", ["1000", "64", "512m"], "a power of two from 128 to 256m"),
            ("driver", ["tcp"], "verbs or mlx5"),
            ("verify", ["perhaps"], "yes or no"),
        ]:
            for value in values:
                with self.subTest(flag=flag, value=value):
                    self.assert_refused(2, ["run", fresh_url(), f"--{flag}={value}"],
                                        f"'{value}' for --{flag}", allowed)

    def test_values_that_the_library_refuses(self):
        self.assert_refused(2, ["run", "tcp://localhost"], "tcp://localhost")
        self.assert_refused(2, ["serve", "nowhere"], "nowhere")
        self.assert_refused(2, ["serve", fresh_url(), "--cores", "1023"], "CPU 1023")
        self.assert_refused(2, ["--cores", "one"], "'one'")

    def test_control_characters_do_not_reach_the_terminal(self):
        self.assertNotIn("\x1b", self.assert_refused(2, ["\x1b[2J\nrun"], "[2J"))

    def test_a_server_gets_a_second_to_appear(self):
        url, start = fresh_url(), time.monotonic()
        self.assert_refused(1, ["run", url], url)
        self.assertGreater(time.monotonic() - start, 0.99)

    def test_an_address_in_use(self):
        url = self.serve()
        self.assert_refused(1, ["serve", url], url)

    def test_a_call_too_large_for_either_end(self):
        url = self.serve("--max-message", "64k")
        for op in "echo", "read", "write":
            for size in "128k", "18m":
                with self.subTest(op=op, size=size):
                    self.assert_refused(1, ["run", url, "--op", op, "--size", size, "--depth", 1],
                                        f"{op} of", "failed")

    def test_lost_output_is_a_failure(self):
        with open("/dev/full", "w", encoding="utf-8") as full:
            client = self.start("run", self.serve(), "--count", 1, "--json", stdout=full)
        self.assertIn("cannot write", self.finish(client, 1)[1])


unittest.main()
