# SPDX-License-Identifier: BSD-3-Clause
"""Runs our programs and the peers, each on its own CPU, and returns what they measured."""

import argparse
import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PATIENCE_S = 120
NEAR_ROUND_TRIP_S = 300e-9  # a cache line there and back, between cores that share a cache
_serials = itertools.count()


class Failure(Exception):
    """A program failed, and the measurement is void."""


class Missing(Failure):
    """An optional program is not installed."""


def start(command, **options):
    try:
        words = list(map(str, command))
        return subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options)
    except FileNotFoundError:
        raise Missing(f"{command[0]} is missing: see docs/bench.md") from None


def finish(process):
    """Waits for a process, and returns the rest of its output."""
    try:
        text = process.communicate(timeout=PATIENCE_S)[0]
    finally:
        process.kill()
    if process.returncode:
        raise Failure(f"{' '.join(process.args)} ended with status {process.returncode}")
    return text


def output(command, **options):
    return finish(start(command, **options))


@contextlib.contextmanager
def background(command, **options):
    """Yields a process once it has printed its first line, and stops it afterwards."""
    process = start(command, **options)
    try:
        if not process.stdout.readline():
            raise Failure(f"{' '.join(process.args)} did not start")
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
            process.communicate(timeout=PATIENCE_S)


def flags(**options):
    """size=64, touch=True gives --size=64 --touch=True, which our programs accept."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def fresh_url():
    return f"shm://compare-{os.getpid()}-{next(_serials)}"


def resident(process, field="VmRSS"):
    """Bytes. Linux counts hugetlb pages apart from the rest."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return sum(int(status.get(name, "0").split()[0]) for name in (field, "HugetlbPages")) * 1024


@dataclass
class Server:
    url: str
    process: subprocess.Popen


class Rig:
    def __init__(self, args):
        self.build = args.build
        self.seconds = args.time
        self.client_cpu, self.server_cpu = args.cores
        spare = os.sched_getaffinity(0) - set(args.cores)
        self.spare_cpu = max(spare, default=self.client_cpu)
        self.bench = self.build / "apps/bench/rpcrdma-bench"
        self.ucx_prefix = getattr(args, "ucx", None)

    def is_optimised(self):
        options = json.loads((self.build / "meson-info/intro-buildoptions.json").read_text())
        values = {option["name"]: option["value"] for option in options}
        return values["optimization"] == "3" and values["b_lto"] and values["b_sanitize"] == "none"

    @contextlib.contextmanager
    def serve(self, wrapper=(), **options):
        url = fresh_url()
        options = {"cores": self.server_cpu, **options}
        with background([*wrapper, self.bench, "serve", url, *flags(**options)]) as process:
            yield Server(url, process)

    def run_command(self, url, **options):
        length = {} if "count" in options else {"time": f"{self.seconds:.3f}s"}
        options = {"cores": self.client_cpu, **length, **options}
        return [self.bench, "run", url, "--json", *flags(**options)]

    def run(self, url, **options):
        return json.loads(output(self.run_command(url, **options)))

    def feature_command(self, name, **options):
        options = {"cores": self.client_cpu, "time": f"{self.seconds:.3f}s", **options}
        return [self.build / "bench/features/features", name, *flags(**options)]

    def feature(self, name, **options):
        return float(output(self.feature_command(name, **options)).split()[-1])

    def _peer_output(self, program, mode, size=0, depth=1, seconds=None, **options):
        return output([self.build / "bench/peers" / program, mode, self.client_cpu, self.server_cpu,
                       size, depth, seconds or self.seconds], **options)

    def peer(self, *args, **options):
        """Operations per second."""
        return float(self._peer_output(*args, **options).split()[-1])

    def placement(self):
        round_trip = 1 / self.peer("floor", "ping", seconds=0.01)
        return "near" if round_trip < NEAR_ROUND_TRIP_S else "far"

    def _ucx_environment(self):
        libraries = {"LD_LIBRARY_PATH": str(self.ucx_prefix / "lib")} if self.ucx_prefix else {}
        return {**os.environ, **libraries, "UCX_TLS": "sm,self"}

    def ucx_version(self):
        return self._peer_output("ucx-echo", "version", env=self._ucx_environment()).strip()

    def ucx_echo(self, size, depth):
        return self.peer("ucx-echo", "echo", size, depth, env=self._ucx_environment())

    def ucx_stream(self, size):
        """Messages per second, one way, by ucx_perftest's ucp_am_bw."""
        program = self.ucx_prefix / "bin/ucx_perftest" if self.ucx_prefix else "ucx_perftest"
        count = int(self.seconds * min(10e6, 17e9 / size)) + 1  # it takes no time limit
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [program, "-p", port, "-t", "ucp_am_bw", "-s", size, "-n", count,
                   "-w", count // 10 + 1, "-f", "-v"]
        # A FIFO as deep as our own runs streams 4 KiB faster than the 256 of newer versions.
        options = {"env": {"UCX_MM_FIFO_SIZE": "64", **self._ucx_environment()},
                   "stderr": subprocess.STDOUT}
        server = start([*command, "-c", self.server_cpu], **options)
        try:
            _await_listener(server, port)
            text = output([*command, "-c", self.client_cpu, "127.0.0.1"], **options)
            finish(server)
        finally:
            server.kill()
        return float(text.split()[-1].split(",")[-1])


def _await_listener(server, port):
    """ucx_perftest takes any connection for its client, so it cannot be probed with one."""
    while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
        if server.poll() is not None:
            raise Failure(f"ucx_perftest did not start: {server.stdout.read().strip()}")
        time.sleep(0.005)


def positive(kind):
    def parse(text):
        if not 0 < kind(text) < 1e9:
            raise ValueError
        return kind(text)

    parse.__name__ = "positive number"
    return parse


def _cpu_pair(text):
    client, server = map(int, text.split(","))
    if client == server or not {client, server} <= os.sched_getaffinity(0):
        raise argparse.ArgumentTypeError(f"give two of the CPUs {sorted(os.sched_getaffinity(0))}")
    return client, server


def make_parser(description, seconds):
    """The options that every command takes."""
    last_two = ",".join(map(str, (sorted(os.sched_getaffinity(0)) * 2)[-2:]))
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build",
                        metavar="DIR", help="meson's build directory (build)")
    parser.add_argument("--cores", type=_cpu_pair, default=last_two, metavar="CLIENT,SERVER",
                        help="the two CPUs to use (%(default)s)")
    parser.set_defaults(time=seconds)
    if seconds:
        parser.add_argument("--time", type=positive(float), default=seconds, metavar="SECONDS",
                            help="of each measurement (%(default)s)")
    return parser


def run_main(parser, main):
    """Calls main(rig, args), and turns a failure into one line and status 1."""
    args = parser.parse_args()
    rig = Rig(args)
    try:
        if not rig.bench.exists():
            raise Failure(f"{rig.bench} is missing: build it, or give --build")
        if not rig.is_optimised():
            print(f"{parser.prog}: {rig.build} is not built with the default optimisation",
                  file=sys.stderr)
        main(rig, args)
    except (Failure, OSError, subprocess.TimeoutExpired) as failure:
        sys.exit(f"{parser.prog}: {failure}")
    except KeyboardInterrupt:
        sys.exit(f"{parser.prog}: interrupted")
