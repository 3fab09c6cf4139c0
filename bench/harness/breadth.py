# SPDX-License-Identifier: BSD-3-Clause
"""Each way of using the API beside the plain one, at sizes that nothing was tuned to."""

import functools
import time

from .rig import background, finish, fresh_url
from .rows import Line, Plan, add_row, row

# (size, depth)
SMALL = (100, 32)
WORKS = (SMALL, (20001, 16), (777777, 4))


def _echo(feature):
    return lambda rig, server, **work: rig.feature(feature, url=server.url, **work)


def _threaded(rig, _server, **work):
    url = fresh_url()
    with background(rig.feature_command("serve-threaded", url=url, cores=rig.server_cpu)):
        return rig.feature("async", url=url, **work)


def _backchannel(rig, _server, **work):
    url = fresh_url()
    calling = rig.feature_command("call-back", url=url, cores=rig.server_cpu, **work)
    with background(calling) as caller:
        with background(rig.feature_command("answer-callbacks", url=url, **work)):
            return float(finish(caller))


def _beside_plain(rig, measure, works):
    """The plain echo is asynchronous, from one piece of memory that the library allocated."""
    def trial(name, how, size, depth):
        return lambda: {name: how(rig, server, size=size, depth=depth) / 1e3}

    trials, lines = [], []
    for size, depth in works:
        name = f"{size} x {depth}"
        trials += [trial(name, measure, size, depth),
                   trial(f"plain {name}", _echo("async"), size, depth)]
        lines.append(Line(name, "k/s", f"plain {name}"))
    with rig.serve() as server:
        yield Plan(trials, lines)


for _name, _measure, _works in [
    ("blocking", _echo("blocking"), [(size, 1) for size, _ in WORKS]),
    ("cross-thread", _threaded, WORKS),
    *[(name, _echo(name), WORKS)
      for name in ("shared-memory", "private-memory", "unregistered", "scatter", "long")],
    ("backchannel", _backchannel, [(100, 1), SMALL, (3001, 16)]),
]:
    add_row("breadth", _name, functools.partial(_beside_plain, measure=_measure, works=_works))


@row("breadth")
def set_up(rig):
    def tools():
        began = time.monotonic()
        with rig.serve() as fresh:
            listening = time.monotonic()
            rig.run(fresh.url, op="null", count=1)
            return {"serve starts": (listening - began) * 1e3,
                    "run of 1 call": (time.monotonic() - listening) * 1e3}

    with rig.serve() as server:
        yield Plan([lambda: {"connection": 1e6 / rig.feature("connect", url=server.url)},
                    lambda: {"engine, queue": 1e6 / rig.feature("engine")},
                    tools],
                   [Line("connection", "us"), Line("engine, queue", "us"),
                    Line("serve starts", "ms"), Line("run of 1 call", "ms")])
