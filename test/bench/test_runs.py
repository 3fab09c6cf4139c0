# SPDX-License-Identifier: BSD-3-Clause
"""What a run does and reports. Times are checked only against bounds that load cannot break."""

import json
import os
import pty
import re
import select
import shutil
import signal
import time
import unittest

from tool import BENCH, PATIENCE_S, ToolTest, fresh_url

NOBODY = 65534
FASTEST_ROUND_TRIP_NS = 30


class Runs(ToolTest):
    def start_watched(self, *args):
        """Starts a run with a terminal, and returns it under way, with a way to await progress."""
        terminal, tty = pty.openpty()
        self.addCleanup(os.close, terminal)
        client = self.start("run", *args, "--json", "--warmup", 0, stderr=tty)
        os.close(tty)

        def calls_so_far():
            """From the next report, not from one that was waiting."""
            while select.select([terminal], [], [], 0)[0]:
                os.read(terminal, 65536)
            text = ""
            while not (found := re.search(r": (\d+) calls", text)):
                self.assertTrue(select.select([terminal], [], [], PATIENCE_S)[0])
                text += os.read(terminal, 65536).decode()
            return int(found[1])

        def await_calls(count):
            """Twice over, since the first report may be of a count that is out of date."""
            for _ in range(2):
                goal = calls_so_far() + count
                while calls_so_far() < goal:
                    pass

        await_calls(1)
        return client, await_calls

    def interrupt(self, client):
        client.send_signal(signal.SIGINT)
        return json.loads(self.finish(client, 1)[0])

    def test_no_arguments_print_a_sweep(self):
        output, errors = self.finish(self.start())
        self.assertEqual(errors, "")
        self.assertRegex(output, r"driver shm, \d+ KiB pages")
        for op in "null", "echo", "read", "write":
            self.assertRegex(output, rf"(?m)^{op} +\w+ +\d+ +[\d. ]+$")
        self.assertIn(" 0 errors", output)

    def test_a_counted_run_reports_exactly(self):
        result = self.measure(self.serve(), "--op", "write", "--size", "64k", "--count", 300)
        expected = {"ops": 300, "total_calls": 300, "errors": 0, "error_events": 0, "reconnects": 0,
                    "driver": "shm", "connections": 1}
        self.assertEqual({key: result[key] for key in expected}, expected)
        self.assertEqual(result["counters"]["calls"], 300)
        self.assertGreaterEqual(result["page_size"], 4096)
        self.assertAlmostEqual(result["ops_per_s"] * result["seconds"], 300, places=3)
        self.assertAlmostEqual(result["bytes_per_s"] / result["ops_per_s"], 65536, places=3)
        latencies = [result["latency_ns"][name] for name in ("p50", "p99", "p999", "max")]
        self.assertEqual(latencies, sorted(latencies))
        self.assertTrue(0 < latencies[0] and latencies[-1] <= result["seconds"] * 1e9)

    def test_a_timed_run_leaves_out_its_warm_up(self):
        result = self.measure(self.serve(), "--op", "null", "--time", "100ms")
        self.assertGreaterEqual(result["seconds"], 0.099)
        self.assertGreater(result["total_calls"], result["ops"])
        self.assertEqual(result["counters"]["calls"], result["ops"])
        self.assertEqual(result["bytes_per_s"], 0)

    def test_lists_and_ranges(self):
        result = self.measure(self.serve(), "--size", "0,7-9,1k-3k:1k,16k-1m:x8", "--depth", "1,8",
                              "--count", 3, "--memory", "4m", "--touch")
        sizes = [0, 7, 8, 9, 1024, 2048, 3072, 16 << 10, 128 << 10, 1 << 20]
        self.assertEqual([(point["size"], point["depth"]) for point in result["points"]],
                         [(size, 1) for size in sizes]
                         + [(size, 8) for size in sizes[:-1]] + [(1 << 20, 2)])
        self.assertEqual(result["ops"], 60)

    def test_cores_and_connections_share_the_count(self):
        cpu = min(os.sched_getaffinity(0))
        cores = ["--cores", f"{cpu},{cpu}"]
        result = self.measure(self.serve(*cores), *cores, "--connections", 5, "--depth", 2,
                              "--count", 1001, "--verify")
        self.assertEqual((result["ops"], result["cores"], result["connections"]), (1001, 2, 5))
        shares = result["points"][0]["connection_ops"]
        self.assertTrue(2 <= shares["min"] <= 200 < shares["max"], shares)

    def test_a_paced_run_is_never_early(self):
        result = self.measure(self.serve(), "--rate", 500, "--count", 100)
        self.assertEqual((result["ops"], result["latency_ns"]["samples"]), (100, 100))
        self.assertGreaterEqual(result["seconds"], 0.199)

    def test_a_paced_call_is_timed_from_when_it_was_due(self):
        # All are due at once and go one by one, so half of them wait for 500 round trips.
        paced = self.measure(self.serve(), "--rate", "1g", "--count", 1000, "--depth", 1)
        self.assertGreater(paced["latency_ns"]["p50"], 500 * FASTEST_ROUND_TRIP_NS)

    def test_a_stall_shows_though_few_calls_are_timed(self):
        url = fresh_url()
        server = self.listen(url, "serve")
        client, await_calls = self.start_watched(url, "--size", 64, "--time", "1h")
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        time.sleep(0.2)
        server.send_signal(signal.SIGCONT)
        await_calls(200)
        result = self.interrupt(client)
        self.assertGreater(result["latency_ns"]["max"], 0.19e9)
        self.assertLess(result["latency_ns"]["samples"], result["ops"])

    def test_a_run_rides_through_a_restart(self):
        url = fresh_url()
        server = self.listen(url, "serve")
        client, await_calls = self.start_watched(url, "--verify", "--time", "1h", "--timeout", "4m")
        server.kill()
        server.wait()
        self.listen(url, "serve")
        await_calls(200)
        result = self.interrupt(client)
        self.assertEqual(result["errors"], 0)
        self.assertGreaterEqual(result["reconnects"], 1)

    def test_a_run_fails_when_its_server_stays_away(self):
        url = fresh_url()
        server = self.listen(url, "serve")
        client, _ = self.start_watched(url, "--time", "1h", "--timeout", "3s")
        server.send_signal(signal.SIGINT)
        self.finish(server)
        self.assertGreater(json.loads(self.finish(client, 1)[0])["errors"], 0)

    def test_traces_are_kept_where_asked(self):
        directory = self.scratch()
        self.measure(self.serve(), "--count", 1, "--trace", directory)
        self.assertTrue(list(directory.iterdir()))

    def test_no_privilege_is_needed(self):
        directory = self.scratch()
        directory.chmod(0o777)
        options = {"program": shutil.copy(BENCH, directory), "cwd": "/"}
        if os.geteuid() == 0:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        options["env"] = {**os.environ, "RUNTIME_DIRECTORY": str(directory)}
        url = self.serve(**options)
        result = self.measure(url, "--size", "1m", "--count", 9, "--verify", **options)
        self.assertEqual(result["ops"], 9)

    @unittest.skipUnless(os.environ["RPCRDMA_STATIC_EAL"] == "true", "EAL is shared")
    def test_no_driver_of_dpdk_is_loaded(self):
        server = self.listen(fresh_url(), "serve")
        with open(f"/proc/{server.pid}/maps") as maps:
            self.assertNotRegex(maps.read(), "librte_(eal|bus|net)")

    def test_a_run_goes_on_without_a_telemetry_socket(self):
        too_long_for_a_socket = self.scratch() / ("x" * 120)
        too_long_for_a_socket.mkdir()
        environment = {**os.environ, "RUNTIME_DIRECTORY": str(too_long_for_a_socket)}
        output, errors = self.finish(self.start("run", self.serve(), "--count", 9, env=environment))
        self.assertIn("9 calls, 0 errors", output)
        self.assertIn("without telemetry", errors)


unittest.main()
