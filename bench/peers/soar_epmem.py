#!/usr/bin/env python3
"""Measure Soar epmem (PyPI soar-sml) on (condition, stimulus, action, effect, response) episodes.

  python soar_epmem.py -n 100000 --db file [--key] [--safe] [--queries 500]
  python soar_epmem.py -n 100000 --crash [--safe]

Episodes are made by productions inside the kernel: one per decision cycle, one `run` for all.
Stream (replay it in any language): x0 = seed, x = x*48271 mod (2^31-1), one draw an episode;
  cond = x%64, stim = x/64%256, action = x/16384%32,
  y = x*16807 mod (2^31-1), effect = y%21-10, response = y/21%256.
Cues: the same generator from seed+1000 (cond and stim only), so uniform over 16,384 pairs.
--key adds a sixth attribute cond*256+stim and cues on it alone (a hand-made composite index).
--sparse forces stim parity = cond parity, so half the cues name a pair that never occurred.
--eager: lazy-commit off (no fsync, no journal). --safe: optimization safety, lazy-commit off.
No listener is opened (port 0 = kSuppressListener); the script asserts that it holds no socket.
"""

import argparse
import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time

import soar_sml as sml

M = 2147483647
RULES = """
sp {propose*step (state <s> ^superstate nil ^gen <g>) (<g> ^mode store ^x <x>)
 --> (<s> ^operator <o> +) (<o> ^name step)}
sp {apply*step (state <s> ^operator.name step ^gen <g>) (<g> ^x <x>)
 --> (<g> ^x <x> - ^x (mod (* <x> 48271) 2147483647))}
sp {fields (state <s> ^superstate nil ^gen <g>) (<g> ^mode store ^x <x>)
 --> (<s> ^cond (mod <x> 64) ^stim (mod (div <x> 64) 256) ^action (mod (div <x> 16384) 32)
  ^effect (- (mod (mod (* <x> 16807) 2147483647) 21) 10)
  ^response (mod (div (mod (* <x> 16807) 2147483647) 21) 256) @KEY@)}
sp {propose*init (state <s> ^superstate nil -^gen) --> (<s> ^operator <o> +) (<o> ^name init)}
sp {apply*init (state <s> ^operator.name init) --> (<s> ^gen <g>) (<g> ^mode store ^x @X1@)}
"""
QUERY = """
sp {propose*ask (state <s> ^superstate nil ^gen <g>) (<g> ^q <x>) --> (<s> ^operator <o> +) (<o> ^name ask)}
sp {apply*ask (state <s> ^operator.name ask ^gen <g>) (<g> ^q <x>)
 --> (<g> ^q <x> - ^q (mod (* <x> 48271) 2147483647))}
sp {cue (state <s> ^superstate nil ^gen.q <x> ^epmem.command <c>) --> (<c> ^query <q>) (<q> @CUE@)}
sp {propose*start (state <s> ^superstate nil ^gen <g>) (<g> -^q) --> (<s> ^operator <o> +) (<o> ^name start)}
sp {apply*start (state <s> ^operator.name start ^gen <g>) --> (<g> ^q @Q1@)}
"""


def nxt(x):
    return x * 48271 % M


def fields(x, sparse=False):
    y = x * 16807 % M
    return {
        "cond": x % 64,
        "stim": x // 64 % 128 * 2 + x % 2 if sparse else x // 64 % 256,
        "action": x // 16384 % 32,
        "effect": y % 21 - 10,
        "response": y // 21 % 256,
    }


def sockets():
    out = []
    for fd in os.listdir("/proc/self/fd"):
        try:
            link = os.readlink(f"/proc/self/fd/{fd}")
        except OSError:
            continue
        if int(fd) > 2 and link.startswith("socket:"):
            out.append(link)
    return out


def start(a, path):
    k = sml.Kernel.CreateKernelInCurrentThread(True, 0)
    ag = k.CreateAgent("bench")
    assert not sockets(), "a socket is open"

    def cmd(c):
        r = ag.ExecuteCommandLine(c)
        assert ag.GetLastCommandLineResult(), (c, r)
        return r

    for c in ["trace 0", "soar timers off", "soar stop-phase input", "svs --disable"]:
        ag.ExecuteCommandLine(c)
    if a.db == "file":
        cmd("epmem --set database file")
        cmd(f"epmem --set path {path}")
    cmd("epmem --set optimization " + ("safety" if a.safe else "performance"))
    cmd("epmem --set lazy-commit " + ("off" if a.safe or a.eager else "on"))
    for s in ["trigger dc", "phase output", "graph-match off", "cache-size 100000", "timers off"]:
        cmd("epmem --set " + s)
    for e in ["operator", "gen", "io", "reward-link", "svs", "type", "superstate"]:
        if e not in cmd("epmem --get exclusions").replace(",", " ").split():
            cmd("epmem --set exclusions " + e)
    cmd("epmem --set learning on")
    key = "^key (+ (* (mod <x> 64) 256) (mod (div <x> 64) 256))"
    rules = (
        RULES.replace("^stim (mod (div <x> 64) 256)", "^stim (+ (* (mod (div <x> 64) 128) 2) (mod <x> 2))")
        if a.sparse
        else RULES
    )
    cmd(rules.replace("@KEY@", key if a.key else "").replace("@X1@", str(nxt(a.seed))))
    return k, ag, cmd, key


def wmes(cmd, ident):
    t = cmd(f"print {ident}").strip().strip("()").split()
    return {t[i][1:]: t[i + 1] for i in range(len(t) - 1) if t[i].startswith("^")}


def pct(v):
    v = sorted(v)
    return (
        dict(n=len(v), **{f"p{p}_us": round(v[min(len(v) - 1, len(v) * p // 100)] * 1e6) for p in (50, 99)})
        if v
        else None
    )


def bench(a, path):
    k, ag, cmd, key = start(a, path)
    if a.no_epmem:
        cmd("epmem --set learning off")
    c0, t0 = time.process_time(), time.perf_counter()
    ag.RunSelf(a.n)
    wall, cpu = time.perf_counter() - t0, time.process_time() - c0
    if a.child:
        os.kill(os.getpid(), signal.SIGKILL)
    out = {
        "n": a.n,
        "db": a.db,
        "key": a.key,
        "sparse": a.sparse,
        "safe": a.safe,
        "eager": a.eager,
        "eps": round(a.n / wall),
        "eps_cpu": round(a.n / cpu),
    }
    if not a.no_epmem:
        assert int(cmd("epmem --stats time")) == a.n + 1
        last, x = {}, a.seed
        for i in range(1, a.n + 1):
            x = nxt(x)
            last[x % 64 + 64 * fields(x, a.sparse)["stim"]] = (i, x)
        cmd("epmem --set trigger none")
        for p in ("propose*step", "apply*step", "fields"):
            cmd("production excise " + p)
        q = nxt(a.seed + 1000)
        cmd(
            QUERY.replace("@CUE@", key if a.key else "^cond (mod <x> 64) ^stim (mod (div <x> 64) 256)").replace(
                "@Q1@", str(q)
            )
        )
        result = wmes(cmd, wmes(cmd, "S1")["epmem"])["result"]
        hit, miss, wrong, partial = [], [], 0, 0
        for _ in range(a.queries):  # one decision cycle = one cue, search and reconstruction
            t0 = time.perf_counter()
            ag.RunSelf(1)
            dt = time.perf_counter() - t0
            r, want = wmes(cmd, result), last.get(q % 16384)
            exact = "success" in r and r["match-cardinality"] == r["cue-size"]
            if want:
                got = wmes(cmd, r["retrieved"]) if exact else {}
                wrong += not (
                    exact
                    and int(r["memory-id"]) == want[0]
                    and all(int(got[f]) == v for f, v in fields(want[1], a.sparse).items())
                )
                hit.append(dt)
            else:
                wrong += exact
                partial += "success" in r
                miss.append(dt)
            q = nxt(q)
        cmd("production excise cue")
        ag.RunSelf(2)
        idle = []
        for _ in range(200):
            t0 = time.perf_counter()
            ag.RunSelf(1)
            idle.append(time.perf_counter() - t0)
        out.update(
            hit=pct(hit),
            miss=pct(miss),
            wrong=wrong,
            miss_answered_partial=partial,
            idle_us=pct(idle)["p50_us"],
            sqlite_mem_per_ep=round(int(cmd("epmem --stats mem-usage")) / a.n),
        )
        t0 = time.perf_counter()
        cmd("epmem --close")
        out["close_s"] = round(time.perf_counter() - t0, 3)
        if a.db == "file":
            out["disk_per_ep"] = round(os.path.getsize(path) / a.n, 1)
    out.update(rss_mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, load=round(os.getloadavg()[0], 1))
    k.Shutdown()
    return out


def crash(a, path):
    argv = [sys.executable, __file__, "-n", str(a.n), "--child", path] + ["--safe"] * a.safe + ["--eager"] * a.eager
    rc = subprocess.run(argv, check=False).returncode
    out = {"crash": True, "n": a.n, "safe": a.safe, "eager": a.eager, "rc": rc, "file_bytes": os.path.getsize(path)}
    try:
        out["survived"] = sqlite3.connect(path).execute("select count(*) from epmem_episodes").fetchone()[0]
    except sqlite3.Error as e:
        out["error"] = str(e)
    return out


if __name__ == "__main__":
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("-n", type=int, default=10000)
    p.add_argument("--seed", type=int, default=42)
    p.add_argument("--db", choices=["file", "memory"], default="file")
    p.add_argument("--queries", type=int, default=500)
    for f in ("--key", "--sparse", "--eager", "--safe", "--crash", "--no-epmem"):
        p.add_argument(f, action="store_true")
    p.add_argument("--child", help=argparse.SUPPRESS)
    a = p.parse_args()
    if a.key and a.sparse:
        p.error("--key and --sparse are exclusive")
    if a.child:
        bench(a, a.child)
    d = tempfile.mkdtemp(prefix="epmem")
    try:
        print(json.dumps((crash if a.crash else bench)(a, d + "/ep.db")), flush=True)
    finally:
        shutil.rmtree(d)
