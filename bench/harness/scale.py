# SPDX-License-Identifier: BSD-3-Clause
"""Many connections, idle servers, and more than one queue."""

import time
from pathlib import Path

from .rig import background, finish, fresh_url, resident
from .rows import Line, Plan, at_least, at_most, row
from .speed import SMALL_CALLS, small_call_rate


def _hold(rig, server, count):
    return background(rig.feature_command("hold", url=server.url, connections=count))


@row("scale")
def beside_idle(rig):
    with rig.serve() as crowded, _hold(rig, crowded, 1000), rig.serve() as empty:
        yield Plan([lambda: {"beside 1,000": small_call_rate(rig, crowded)},
                    lambda: {"alone": small_call_rate(rig, empty)}],
                   [Line("beside 1,000", "M/s", "alone", at_least(0.9))])


@row("scale")
def many_active(rig):
    def many(depth):
        # As long as a default run's warm-up: each must earn its credits and touch its pages.
        result = rig.run(server.url, **{**SMALL_CALLS, "depth": depth}, connections=1000,
                         warmup="300ms")
        fewest = result["points"][0]["connection_ops"]["min"]
        return {f"1,000 x {depth}": result["ops_per_s"] / 1e6,
                f"least, x {depth}": fewest / (result["ops"] / 1000)}

    with rig.serve() as server:
        yield Plan([lambda: many(1), lambda: {"1 x 128": small_call_rate(rig, server)},
                    lambda: many(16), lambda: {"1 x 1": small_call_rate(rig, server, depth=1)}],
                   [line for depth in (1, 16) for line in (
                       Line(f"1,000 x {depth}", "M/s", "1 x 128", at_least(0.5)),
                       Line(f"least, x {depth}", "share", target=at_least(0.5)))]
                   + [Line("1,000 x 1", "M/s", "1 x 1")])


@row("scale")
def idle_memory(rig):
    def each_of(count):
        # The first connection also pays for the queue's pools.
        with rig.serve() as server, _hold(rig, server, 1):
            before = resident(server.process)
            with _hold(rig, server, count):
                return {f"each of {count:,}": (resident(server.process) - before) / count / 1024}

    yield Plan([lambda: each_of(1000), lambda: each_of(10000)],
               [Line(f"each of {count:,}", "KiB", target=at_most(64)) for count in (1000, 10000)],
               timed=False)


@row("scale")
def churn(rig):
    def p99():
        return rig.run(server.url, op="echo", size=64, depth=1)["latency_ns"]["p99"]

    def beside_churn(pace, pause):
        command = rig.feature_command("connect", url=server.url, cores=rig.spare_cpu, time="1m",
                                      pause=pause)
        with background(command) as churner:
            latency = p99()
            churner.terminate()
            return {f"p99, {pace} churn": latency, f"{pace} churn": float(finish(churner))}

    with rig.serve() as server:
        yield Plan([lambda: beside_churn("slow", "5ms"), lambda: {"p99 alone": p99()},
                    lambda: beside_churn("full", 0)],
                   [line for pace in ("slow", "full") for line in (
                       Line(f"p99, {pace} churn", "ns", "p99 alone", at_most(2)),
                       Line(f"{pace} churn", "/s"))])


def _cpu_seconds(process):
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


@row("scale")
def idle(rig):
    def cpu_share():
        before = _cpu_seconds(server.process)
        time.sleep(2)
        return {"server CPU": (_cpu_seconds(server.process) - before) / 2 * 100}

    def first_calls():
        latency = rig.run(server.url, op="null", depth=1, rate=200, count=400)["latency_ns"]
        return {f"waking {name}": latency[name] / 1e3 for name in ("p50", "p99")}

    with rig.serve() as server, _hold(rig, server, 1000):
        yield Plan([cpu_share, first_calls],
                   [Line("server CPU", "%", target=at_most(1)),
                    Line("waking p50", "us", target=at_most(200)),
                    Line("waking p99", "us", target=at_most(200))], timed=False)


@row("scale")
def two_queues(rig):
    def loopback(cores):
        return rig.feature("loopback", url=fresh_url(), size=64, depth=128, cores=cores) / 1e6

    yield Plan([lambda: {"two queues": loopback(f"{rig.client_cpu},{rig.server_cpu}")},
                lambda: {"one queue": loopback(rig.client_cpu)}],
               [Line("two queues", "M/s", "one queue", at_least(1.8))])
