"""Looks at the sandbox from inside, under a limit of eight processes."""

import os
import socket
import threading

with open("/proc/self/status") as lines:
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
assert int(status["CapEff"], 16) == 0, "the script has capabilities"
assert status["Seccomp"] == "2", "system calls are not filtered"
assert os.statvfs("/").f_flag & os.ST_RDONLY, "the system is writable"

# Some kernels put idle tunnel devices into every network namespace, so look for routes instead of devices.
with open("/proc/net/route") as routes:
    assert len(routes.readlines()) <= 1, "there is a route to a network"
assert socket.gethostname() == "sandbox", "the host's name shows"

done = threading.Event()
started = 0
try:
    while started < 16:
        threading.Thread(target=done.wait).start()
        started += 1
except RuntimeError:
    pass
done.set()
assert 0 < started < 8, f"{started} threads started under a limit of 8"
