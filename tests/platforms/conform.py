"""Runs conformance cases in this one process, as qemu cannot start another: conform.py [GLOB...]"""

import fnmatch
import platform
import sys
from pathlib import Path

from netbrew import jit

sys.path.append(str(Path(__file__).resolve().parents[2]))
from tests.conformance import run


def main(patterns):
    print(platform.system(), platform.machine(), f"with {jit.LANES} lanes", flush=True)
    cases = [
        case
        for case in sorted(run.CASES.resolve().iterdir())
        if case.suffix == ".prototxt" or (case / run.PROTOTXT).exists()
    ]
    chosen = {}
    for pattern in patterns:
        matches = [case for case in cases if fnmatch.fnmatchcase(case.stem, pattern)]
        if not matches:
            sys.exit(f"No case is called {pattern}.")
        chosen |= dict.fromkeys(matches)
    failed = 0
    for case in chosen:
        if problem := run.run_case("netbrew", case):
            print(f"FAIL {case.stem}: {problem}", flush=True)
            failed += 1
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["*"]))
