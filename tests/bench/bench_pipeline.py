"""The whole native pipeline beside eu-stack and gdb, and each program alone as its input grows."""

from __future__ import annotations

from harness import BUILD, FILTERS, PROGRAMS, ROOT, Bench, Measure, Row

GDB = "gdb -nx -batch -ex 'thread apply all bt' -p"
CATS = " | LC_ALL=C cat" * 4
# Long enough for a hypervisor to take free pages back, as it has before a run that is not in a loop.
IDLE = "sleep 2.5"
EMPTY_CACHE = 'rm -rf "$XDG_CACHE_HOME/btkit"'


def headline(bench: Bench) -> None:
    with bench.target("./workers", "200", "36") as pid:
        ours = f"btsnap -p {pid} | {FILTERS}"
        peers = {"gdb": f"{GDB} {pid}", "eu-stack -i -s": f"eu-stack -i -s -p {pid}"}
        bench.compare("200 threads, inlines and lines, empty cache", ours, peers, 20, EMPTY_CACHE)
        bench.compare("the same, second run", ours, {"eu-stack -q": f"eu-stack -q -p {pid}"}, 2)
        bench.compare("the same, beside its floor", ours, {"a bare stop, and four cats": f"./bare_stop {pid}{CATS}"})
        bench.compare("the same, after an idle spell", ours, {"eu-stack -q": f"eu-stack -q -p {pid}"},
                      before=IDLE, seconds=0.06)
        bench.shell(f"btsnap -p {pid} -o wide.bt")
        size = (bench.directory / "wide.bt").stat().st_size
        bench.rows.append(Row("size of that snapshot", Measure(size / 2**20, "MiB")))
    with bench.target("./workers", "8", "36") as pid:
        ours = f"btsnap -p {pid} | {FILTERS}"
        bench.compare("8 threads, second run", ours, {"eu-stack": f"eu-stack -p {pid}"}, 4)
        bench.compare("the same, beside its floor", ours, {"a bare stop, and four cats": f"./bare_stop {pid}{CATS}"})
        bench.compare("the same, after an idle spell", ours, {"eu-stack": f"eu-stack -p {pid}"},
                      before=IDLE, seconds=0.025)
        bench.shell(f"btsnap -p {pid} -o narrow.bt")


def growth(bench: Bench) -> None:
    for threads, depth in [(1, 10), (1000, 10), (10_000, 10), (1, 10_000), (1, 100_000)]:
        with bench.target("sh", "-c", f"ulimit -s {max(256, depth // 8)}; exec ./workers {threads} {depth}") as pid:
            peers = {"eu-stack -q": f"eu-stack -q -n 0 -p {pid}"}
            bench.compare(f"{threads:,} × {depth:,} frames, live", f"btsnap -p {pid} | {FILTERS}", peers)
    for copies in (100, 1000):
        bench.shell(f"for _ in $(seq {copies}); do cat narrow.bt; done > archive.bt")
        bench.compare(f"replay of {copies:,} snapshots of 8 threads", f"< archive.bt {FILTERS} --group", {})


def each_program(bench: Bench) -> None:
    bench.shell("btunwind wide.bt > unwound.bt; btruntime unwound.bt | btsym > named.bt")
    for command in ("btunwind wide.bt", "btruntime unwound.bt", "btsym unwound.bt", "btrender named.bt"):
        bench.compare(f"{command.split()[0]} alone, 200 threads", command, {})


def unwinding(bench: Bench) -> None:
    """On a profile in which every thread has run between samples, so none is carried over."""
    bench.shell(
        f"cc -O2 -D_GNU_SOURCE -I{ROOT}/lib -o peers {ROOT}/tests/bench/unwind_peers.c {BUILD}/libbtkit.a"
        " -liberty -ldw -lunwind-ptrace -lunwind-generic"
    )
    with bench.target("./workers", "8", "60", "restless") as pid:
        bench.shell(f"btsnap -p {pid} -n 3000 -r 1000 -o profile.bt")
        frames = int(bench.shell(f"btunwind profile.bt | /usr/bin/python3 {ROOT}/tests/bench/count_frames.py"))
        ours = bench.measure(["btunwind profile.bt"])[0]
        for peer in ("libdw", "libunwind"):
            runs = [bench.shell(f"./peers {peer} {pid} 1000").split() for _ in range(3)]
            each = sorted(int(nanoseconds) / int(count) for count, nanoseconds in runs)[1]
            mine = Measure(ours.value * 1e6 / frames, "ns", ours.peak_mib)
            bench.rows.append(Row("btunwind alone on a long profile, per frame", mine, peer, Measure(each, "ns"), 5))


def run(bench: Bench) -> None:
    bench.shell(f"g++ -O2 -g -fomit-frame-pointer -pthread -o workers {PROGRAMS}/native/workers.cc")
    bench.shell(f"cc -O2 -D_GNU_SOURCE -o bare_stop {PROGRAMS}/live/bare_stop.c")
    headline(bench)
    each_program(bench)
    growth(bench)
    unwinding(bench)
