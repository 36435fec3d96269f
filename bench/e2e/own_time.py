"""How long does the whole cycle take at depth M when the model answers at once?

    python3 bench/e2e/own_time.py target/release/neuler LIBRARY "a topic of that library"

Exits 1 past 60 seconds. A first run also installs packages and embeds the library, so it is reported apart.
"""

import json
import subprocess
import sys
import tempfile
import time

from stand_in import serving

neuler, library, topic = sys.argv[1:]
with serving(), tempfile.TemporaryDirectory() as data:
    for run in ("first", "second"):
        started = time.monotonic()
        command = [neuler, "--data", data, "--json", "research", "--task", topic, "--corpus", library, "--depth", "M"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - started
        if done.returncode:
            sys.exit(done.stderr)
        result = json.loads(done.stdout)["result"]
        papers, verdict = len(result["literature"]["papers"]), result["experiment"]["verdict"]
        print(f"{run} run: {seconds:.1f} s, {papers} papers, {verdict}")
sys.exit(seconds >= 60)
