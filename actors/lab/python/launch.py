"""The first program in the sandbox: it sets the limits, reports to Neuler and becomes the script."""

import os
import resource
import socket
import sys

user, memory, processes, disk = map(int, sys.argv[1:5])

# Under memory pressure the kernel should end the experiment, not the daemon.
with open("/proc/self/oom_score_adj", "w") as score:
    score.write("1000")
os.nice(10)

if user:
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)

for kind, limit in [
    (resource.RLIMIT_DATA, memory),
    (resource.RLIMIT_NPROC, processes),
    (resource.RLIMIT_FSIZE, disk),
    (resource.RLIMIT_NOFILE, 1024),
    (resource.RLIMIT_CORE, 0),
]:
    inherited = resource.getrlimit(kind)[1]
    lowest = limit if inherited == resource.RLIM_INFINITY else min(limit, inherited)
    resource.setrlimit(kind, (lowest, lowest))

# Standard output is a socket for now. Neuler watches the run and collects its files through these two folders.
neuler = socket.socket(fileno=os.dup(1))
socket.send_fds(neuler, [b"."], [os.open(folder, os.O_DIRECTORY) for folder in ("/proc", ".")])
if not neuler.recv(1):
    sys.exit("Neuler has gone")

os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.set_inheritable(0, True)
os.dup2(2, 1)
os.closerange(3, 1 << 20)
os.execv(sys.executable, [sys.executable, *sys.argv[5:]])
