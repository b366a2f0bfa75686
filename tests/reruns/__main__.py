"""Checks many histories: `python -m tests.reruns FIRST_SEED COUNT`."""

import sys
import traceback
from collections import Counter

from tests.reruns.histories import check_history


def main(first, count):
    tally = Counter()
    for done, seed in enumerate(range(first, first + count), 1):
        try:
            tally += check_history(seed)
        except Exception as error:
            tally["faults"] += 1
            print("".join(traceback.format_exception(error, limit=-4)), flush=True)
        if done % 25 == 0 or done == count:
            print(f"{done} histories:", ", ".join(f"{number} {what}" for what, number in tally.items()), flush=True)
    return int(tally["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
