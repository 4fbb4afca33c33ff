"""The time that a browser takes to open a flame graph of 20,000 frames."""

from __future__ import annotations

import shutil

from harness import PROGRAMS, TOOLS, Bench, Measure, Row

DRIVERS = {"Chromium": "chromedriver", "Firefox": str(TOOLS / "geckodriver/bin/geckodriver")}


def run(bench: Bench) -> None:
    (bench.directory / "towers.folded").write_text("".join(
        ";".join(f"module{depth}::function_{tower + depth}" for depth in range(50)) + " 325\n" for tower in range(400)))
    bench.shell("btrender -f flame -o towers.svg towers.folded")
    for name, driver in DRIVERS.items():
        if not shutil.which(driver):
            bench.skipped.append(f"{name}'s driver is not installed")
            continue
        taken = bench.shell(f"/usr/bin/python3 -B {PROGRAMS}/render/time_opening.py {name.lower()} towers.svg")
        bench.rows.append(Row(f"{name} opens a flame graph of 20,000 frames", Measure(float(taken)),
                              "a second", Measure(1000), goal=1))
