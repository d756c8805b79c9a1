"""The `netbrew` program. It imports next to nothing until Ctrl-C has been seen to."""

import sys

from netbrew_app import interrupts


def run() -> int:
    interrupts.exit_at_once()
    if getattr(sys, "frozen", False):  # the bundle is also the Python of its worker processes
        import multiprocessing

        multiprocessing.freeze_support()
    from netbrew_app.cli import main

    try:
        return main()
    finally:
        interrupts.exit_at_once()


if __name__ == "__main__":
    sys.exit(run())
