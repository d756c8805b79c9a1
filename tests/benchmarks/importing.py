"""Time and peak memory of `netbrew dataset` on folders of 6,000 and of 60,000 images.

python -m tests.benchmarks.importing [FOLDER]

The images are made in FOLDER, and are kept there for the next run.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.engine.data.helpers import noise, save_image

COUNTS = (6_000, 60_000)


def images(folder, count):
    folder = folder / f"{count} images"
    for index in range(0 if folder.exists() else count):
        save_image(folder / str(index % 10) / f"{index}.png", noise(32, 32, 3, seed=index))
    return folder


def measure(source):
    """Seconds on the clock and on the processor, and peak bytes, of a new process."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "netbrew_app", "dataset", source, "--out", f"{out}/set"]
        start, busy, peak = time.perf_counter(), 0, 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                busy = sum(process.cpu_times()[:2])
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        assert process.returncode == 0
        return time.perf_counter() - start, busy, peak


def main(folder):
    rows = [measure(images(folder, count)) for count in COUNTS]
    print("| Images | Seconds | Processor seconds | Peak MB |\n| --- | --- | --- | --- |")
    for count, (seconds, busy, peak) in zip(COUNTS, rows, strict=True):
        print(f"| {count:,} | {seconds:.1f} | {busy:.1f} | {peak / 1e6:.0f} |")
    print("| Ratio |", " | ".join(f"{b / a:.2f}" for a, b in zip(*rows, strict=True)), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
