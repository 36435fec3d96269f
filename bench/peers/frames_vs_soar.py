#!/usr/bin/env python3
"""frames_vs_soar.py NEULER [SEED]: stores about a million episodes in Soar and in Neuler, one after the other.

Needs the PyPI package soar-sml. Both see 16,384 situation-stimulus pairs and 32 actions. Soar runs in its fastest mode,
which loses everything in a crash; it stores general graphs, so a fixed schema has a head start. Neuler is timed as a
whole process: reading two stimuli an episode, all the actors, and the durable log.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

BEASTS, CUES, ACTIONS, ROUNDS = 1024, 16, 32, 1000
FRAMES, RUNS = BEASTS * ROUNDS, 5

neuler, world = sys.argv[1], random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
soar = json.loads(
    subprocess.check_output([sys.executable, Path(__file__).with_name("soar_epmem.py"), "-n", str(FRAMES)])
)
with tempfile.TemporaryDirectory() as scratch:
    genome, stream, data = (Path(scratch) / name for name in ("genome.toml", "input.jsonl", "data"))
    genome.write_text(
        "or_well_known = 1\nhabituation = 1000000\n"
        + "".join(f"[stimuli.r{v}]\nvalence = {v - 10}\n" for v in range(21))
        + "".join(f"[actions.a{a}]\n" for a in range(ACTIONS))
        + "".join(f'[[reflexes]]\nstimuli = ["s{s}"]\naction = "a{s % ACTIONS}"\n' for s in range(256))
    )
    with stream.open("w") as out:
        for round_ in range(ROUNDS):
            out.writelines(
                f'{{"pulse":{4 * round_},"beast":"b{b}","stimuli":["s{b % 16 * CUES + world.randrange(CUES)}"]}}\n'
                for b in range(BEASTS)
            )
            out.writelines(
                f'{{"pulse":{4 * round_ + 3},"beast":"b{b}","stimuli":["r{world.randrange(21)}"]}}\n'
                for b in range(BEASTS)
            )
    rates = []
    for _ in range(RUNS):
        shutil.rmtree(data, ignore_errors=True)
        start = time.perf_counter()
        subprocess.run([neuler, "replay", stream, "--genome", genome, "--data", data, "--quiet"], check=True)
        rates.append(FRAMES / (time.perf_counter() - start))
    rate = median(rates)
    disk = sum(f.stat().st_size for f in data.rglob("*") if f.is_file()) / FRAMES
    with subprocess.Popen([neuler, "frames", "--data", data, "--json"], stdout=subprocess.PIPE) as listing:
        stored = sum(b'"answered"' in line for line in listing.stdout)
print(
    f"{stored} of {FRAMES} frames; {rate:.0f}/s = {rate / soar['eps']:.1f} x Soar's {soar['eps']}/s; "
    f"{disk:.0f} bytes each against {soar['disk_per_ep']:.0f}; runs from {min(rates):.0f} to {max(rates):.0f}/s"
)
sys.exit(0 if stored == FRAMES else 1)
