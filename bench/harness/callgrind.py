# SPDX-License-Identifier: BSD-3-Clause
"""Counts the instructions that rpcrdma-bench's two poll loops spend on each call.

Both sides share one CPU and sleep as soon as they have nothing to do, so neither spins. What is
left of the waiting, an empty pass or two for each burst, is counted against the calls.
"""

import json
import re

from .rig import Failure, output

# The functions that an lcore is launched with. Counting is on inside them, and off while idle.
LOOPS = {"client": "run_worker*", "server": "poll_until_stopped*"}


def profile_path(directory, side):
    return directory / f"callgrind.{side}"


def _wrapper(directory, side):
    # SCHED_BATCH keeps a side that is woken from cutting the other's burst short.
    return ["chrt", "--batch", "0", "valgrind", "--quiet", "--tool=callgrind", "--dump-instr=yes",
            f"--callgrind-out-file={profile_path(directory, side)}",
            f"--toggle-collect={LOOPS[side]}", "--toggle-collect=rpcrdma_queue_idle*"]


def _total(path):
    total = int(re.search(r"^totals: (\d+)", path.read_text(), re.MULTILINE)[1])
    if total == 0:
        raise Failure("callgrind did not find the poll loop: rpcrdma-bench needs its symbols")
    return total


def instructions_per_call(rig, directory, **work):
    """Returns {"client": N, "server": N}, and leaves both profiles in the directory."""
    settings = {"cores": rig.server_cpu, "idle": "1us"}
    with rig.serve(_wrapper(directory, "server"), **settings) as server:
        command = rig.run_command(server.url, **settings, **work)
        calls = json.loads(output([*_wrapper(directory, "client"), *command]))["total_calls"]
    return {side: _total(profile_path(directory, side)) / calls for side in LOOPS}
