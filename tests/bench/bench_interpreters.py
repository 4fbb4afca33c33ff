"""Ruby beside `rbspy snapshot`, which shows no native frames, and PHP and Perl, which have no peer."""

from __future__ import annotations

import shutil

from harness import PROGRAMS, TOOLS, Bench

RBSPY = TOOLS / "rbspy" / "bin" / "rbspy"
SLEEPER = 'def down(n) = n.zero? ? sleep : down(n - 1); puts "ready"; $stdout.flush; down(20)'


def run(bench: Bench) -> None:
    rubies = {"Debian's stripped Ruby 3.1": "/usr/bin/ruby", "Ruby 3.4": str(TOOLS / "ruby-3.4/bin/ruby")}
    for name, ruby in rubies.items():
        if not (shutil.which(ruby) and RBSPY.exists()):
            bench.skipped.append(f"{name} or rbspy is not installed")
            continue
        with bench.target(ruby, "-e", SLEEPER) as pid:
            bench.compare(f"{name}, one thread", f"btstack {pid}",
                          {"rbspy snapshot": f"{RBSPY} snapshot --pid {pid}"}, goal=2)
    for name, program, script in (("PHP", "php", "php/stacks.php"), ("Perl", "perl", "perl/stacks.pl")):
        if not shutil.which(program):
            bench.skipped.append(f"{name} is not installed")
            continue
        with bench.target(program, PROGRAMS / script, "through_c") as pid:
            bench.compare(f"{name}, one thread", f"btstack {pid}", {})
