"""btstack and the pipeline on a live native process, beside eu-stack and gdb."""

from __future__ import annotations

from harness import BUILD, FILTERS, PROGRAMS, ROOT, Bench, Measure, Row

GDB = "gdb -nx -batch -ex 'thread apply all bt' -p"
EMPTY_CACHE = 'rm -rf "$XDG_CACHE_HOME/btkit"'
LINEAR_GROWTH = 10


def headline(bench: Bench) -> None:
    with bench.target("./workers", "200", "36") as pid:
        bare = {"eu-stack -q": f"eu-stack -q -p {pid}"}
        peers = {"gdb": f"{GDB} {pid}", "eu-stack -i -s": f"eu-stack -i -s -p {pid}"}
        bench.compare("200 threads, empty cache", f"btstack {pid}", peers, 20, EMPTY_CACHE)
        bench.compare("200 threads", f"btstack {pid}", bare, 2)
        bench.compare("200 threads, through the five filters", f"btsnap -p {pid} | {FILTERS}", bare)
        size = int(bench.shell(f"btsnap -p {pid} | wc -c"))
        bench.rows.append(Row("200 threads: size of the snapshot", Measure(size / 2**20, "MiB")))
    with bench.target("./workers", "8", "36") as pid:
        named = {"eu-stack": f"eu-stack -p {pid}"}
        bench.compare("8 threads", f"btstack {pid}", named, 5)
        bench.compare("8 threads, through the five filters", f"btsnap -p {pid} | {FILTERS}", named)
        bench.shell(f"btsnap -p {pid} -o narrow.bt")


def growth(bench: Bench) -> None:
    times: dict[int, float] = {}
    for work, threads, depth, goal in [("1 thread", 1, 10, 1), ("1,000 threads", 1000, 10, None),
                                       ("10,000 threads", 10_000, 10, None),
                                       ("a stack of 100,000 frames", 1, 100_000, None)]:
        with bench.target("sh", "-c", f"ulimit -s {max(256, depth // 8)}; exec ./workers {threads} {depth}") as pid:
            bench.compare(work, f"btstack {pid}", {"eu-stack -q": f"eu-stack -q -n 0 -p {pid}"}, goal)
            times[threads] = bench.rows[-1].ours.value
    bench.rows.append(Row("from 1,000 threads to 10,000", Measure(times[10_000] / times[1000], "times as long"),
                          "linear", Measure(LINEAR_GROWTH, "times"), goal=1))
    bench.shell("for _ in $(seq 1000); do cat narrow.bt; done > archive.bt")
    bench.compare("an archive of 1,000 snapshots of 8 threads", "btstack archive.bt --group",
                  {"the filters": f"< archive.bt {FILTERS} --group"})


def unwinding(bench: Bench) -> None:
    """On a profile in which every thread has run between samples, so none is carried over."""
    bench.shell(
        f"cc -O2 -D_GNU_SOURCE -I{ROOT}/lib -o peers {ROOT}/tests/bench/unwind_peers.c {BUILD}/libbtkit.a"
        " -liberty -ldw"
    )
    with bench.target("./workers", "8", "60", "restless") as pid:
        bench.shell(f"btsnap -p {pid} -n 3000 -r 1000 -o profile.bt")
        frames = int(bench.shell(f"btunwind profile.bt | /usr/bin/python3 {ROOT}/tests/bench/count_frames.py"))
        ours = bench.measure(["btunwind profile.bt"])[0]
        runs = [bench.shell(f"./peers {pid} 1000").split() for _ in range(3)]
        each = sorted(int(nanoseconds) / int(count) for count, nanoseconds in runs)[1]
        mine = Measure(ours.value * 1e6 / frames, "ns", ours.peak_mib)
        bench.rows.append(Row("btunwind on a long profile, per frame", mine, "libdw", Measure(each, "ns"), 5))


def run(bench: Bench) -> None:
    bench.shell(f"g++ -O2 -g -fomit-frame-pointer -pthread -o workers {PROGRAMS}/native/workers.cc")
    headline(bench)
    growth(bench)
    unwinding(bench)
