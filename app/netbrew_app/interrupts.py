"""Ctrl-C while the program starts or ends, when there is nothing to save.

As KeyboardInterrupt it would surface inside an import or a callback of Qt's, which print it as a
traceback or turn it into another error.
"""

import os
import signal

EXIT_STATUS = 130


def exit_at_once() -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is in a background job
        signal.signal(signal.SIGINT, _exit)


def raise_as_usual() -> None:
    """Ends `exit_at_once`, for work that has something to clean up."""
    if signal.getsignal(signal.SIGINT) is _exit:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _exit(*_: object) -> None:
    os._exit(EXIT_STATUS)
