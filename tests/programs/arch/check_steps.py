"""check_steps.py TRUTH [STOPS]: compares `btrender -f json` with the stepper's true stacks.

The truth ends in main. What lies beyond must be the same at every step, and complete. Up to
STOPS stacks may end early if they say so, but every frame that they have must be right.
"""

import json
import sys
from collections import Counter
from pathlib import Path

LEAST_STEPS = 2000


def main() -> int:
    truths = [line.split() for line in Path(sys.argv[1]).read_text().splitlines()]
    threads = [json.loads(line)["threads"][0] for line in sys.stdin]
    assert len(threads) == len(truths) >= LEAST_STEPS, (len(threads), len(truths))
    stacks = [[frame["pc"] for frame in thread["frames"]] for thread in threads]
    outer = Counter(tuple(stack[len(truth):]) for stack, truth in zip(stacks, truths))
    root = list(outer.most_common(1)[0][0])

    verdicts: Counter[str] = Counter()
    for step, (thread, stack, truth) in enumerate(zip(threads, stacks, truths)):
        expected = truth + root
        if thread["end"] == "complete":
            verdict = "right" if stack == expected and root else "wrong"
        else:
            verdict = "stopped" if stack == expected[: len(stack)] else "wrong"
        verdicts[verdict] += 1
        if verdict != "right" and verdicts[verdict] <= 4:
            found = " ".join(f"{frame['pc']}/{frame['via']}" for frame in thread["frames"])
            print(f"step {step} is {verdict} ({thread['end']}):\n  {found}\n  {' '.join(expected)}")

    frames = [frame for thread in threads for frame in thread["frames"]]
    print("methods:", *sorted({frame["via"] for frame in frames}))
    print("modules:", *sorted({Path(frame.get("module", "none")).name for frame in frames}))
    print(*(f"{verdicts[name]} {name}" for name in ("right", "stopped", "wrong")), sep=", ")
    allowed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    return int(verdicts["wrong"] > 0 or verdicts["stopped"] > allowed)


if __name__ == "__main__":
    sys.exit(main())
