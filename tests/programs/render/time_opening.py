"""time_opening.py chromium|firefox SVG: prints the median milliseconds until the picture is painted."""

import statistics
import sys
from pathlib import Path

from browsers import open_browser

AFTER_PAINT = "const done = arguments[0]; requestAnimationFrame(() => setTimeout(() => done(performance.now())))"

with open_browser(sys.argv[1]) as browser:
    times: list[float] = []
    for _ in range(5):
        browser.get("about:blank")
        browser.get(Path(sys.argv[2]).resolve().as_uri())
        times.append(browser.execute_async_script(AFTER_PAINT))
    print(statistics.median(times))
