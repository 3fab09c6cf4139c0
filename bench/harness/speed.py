# SPDX-License-Identifier: BSD-3-Clause
"""One client against one server, beside the hardware's floor, UCX and libtirpc."""

import functools
import tempfile
import time
from pathlib import Path

from .callgrind import instructions_per_call
from .rig import finish, resident, start
from .rows import Line, Plan, add_row, at_least, at_most, row

MIB = 1 << 20
SMALL_CALLS = {"op": "echo", "size": 64, "depth": 128}


def small_call_rate(rig, server, **options):
    """In millions a second."""
    return rig.run(server.url, **{**SMALL_CALLS, **options})["ops_per_s"] / 1e6


@row("speed")
def echo_rate(rig):
    with rig.serve() as server:
        yield Plan(
            [lambda: {"UCX echo": rig.ucx_echo(64, 128) / 1e6},
             lambda: {"ours": small_call_rate(rig, server)},
             lambda: {"bare ring": rig.peer("floor", "ring", depth=128) / 1e6}],
            [Line("ours", "M/s", "UCX echo", at_least(1.5, near=1)),
             Line("ours", "M/s", "bare ring")])


@row("speed")
def echo_latency(rig):
    def ours():
        result = rig.run(server.url, op="echo", size=64, depth=1)
        latency = result["latency_ns"]
        return {"mean": 1e9 / result["ops_per_s"], "p50": latency["p50"], "p99": latency["p99"]}

    with rig.serve() as server:
        yield Plan(
            [lambda: {"UCX echo": 1e9 / rig.ucx_echo(64, 1)},
             ours,
             lambda: {"bare ring": 1e9 / rig.peer("floor", "ping")},
             lambda: {"libtirpc TCP": 1e9 / rig.peer("tirpc-echo", "echo", 64)}],
            [Line("mean", "ns", "UCX echo", at_most(1.25)),
             Line("mean", "ns", "bare ring"),
             Line("mean", "ns", "libtirpc TCP"),
             Line("p99", "ns", "p50", at_most(2))])


def _transfers(rig, size, depth, targets):
    """Reads and writes, also with the receiver reading every byte, which no peer here does."""
    def gigabytes(name, rate):
        return lambda: {name: rate() * size / 1e9}

    def ours(op, touch):
        return gigabytes(f"{op}, all read" if touch else op, lambda: rig.run(
            server.url, op=op, size=size, depth=depth, touch=touch)["ops_per_s"])

    with rig.serve() as server:
        yield Plan(
            [ours("read", True),
             gigabytes("UCX ucp_am_bw", lambda: rig.ucx_stream(size)),
             ours("read", False),
             ours("write", False),
             gigabytes("memcpy", lambda: rig.peer("floor", "copy", size, depth)),
             ours("write", True),
             gigabytes("libtirpc TCP", lambda: rig.peer("tirpc-echo", "write", size))],
            [Line(op, "GB/s", peer, target)
             for op in ("read", "write") for peer, target in targets.items()]
            + [Line("write", "GB/s", "libtirpc TCP"),
               Line("read, all read", "GB/s", "UCX ucp_am_bw"),
               Line("write, all read", "GB/s", "UCX ucp_am_bw")])


add_row("speed", "4k", functools.partial(
    _transfers, size=4096, depth=64, targets={"UCX ucp_am_bw": at_least(1), "memcpy": None}))
add_row("speed", "1m", functools.partial(
    _transfers, size=MIB, depth=8,
    targets={"UCX ucp_am_bw": at_least(2), "memcpy": at_least(0.85)}))


@row("speed")
def tracing(rig):
    off = {"trace_events": "-*"}
    with rig.serve() as traced, rig.serve(**off) as untraced:
        yield Plan(
            [lambda: {"traced": small_call_rate(rig, traced)},
             lambda: {"events off": small_call_rate(rig, untraced, **off)},
             lambda: {"one event": 1e9 / rig.feature("trace")}],
            [Line("traced", "M/s", "events off", at_least(0.9)),
             Line("one event", "ns", target=at_most(2))])


@row("speed")
def memory(rig):
    def peaks():
        client = start(rig.run_command(server.url, **SMALL_CALLS, time="1s"))
        client_peak = 0
        while client.poll() is None:
            client_peak = max(client_peak, resident(client, "VmHWM"))
            time.sleep(0.05)
        finish(client)
        return {"client": client_peak / MIB, "server": resident(server.process, "VmHWM") / MIB}

    with rig.serve() as server:
        yield Plan([peaks],
                   [Line(side, "MiB", target=at_most(64)) for side in ("client", "server")],
                   timed=False)


@row("speed")
def instructions(rig):
    with tempfile.TemporaryDirectory() as scratch:
        yield Plan([lambda: instructions_per_call(rig, Path(scratch), **SMALL_CALLS, count=200000)],
                   [Line(side, "/call", target=at_most(350)) for side in ("client", "server")],
                   timed=False)
