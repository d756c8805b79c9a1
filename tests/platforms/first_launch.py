"""A new user's first minutes: launch, F5, Shift+F5, close.  first_launch.py [SCREENSHOT.png]

It drives the real program from inside, so it needs no tool of the system's, and it judges by the
files in the user's folders, which must not exist yet.
"""

import csv
import json
import sys
import time
import traceback

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow

from netbrew.util import home
from netbrew_app.cli import main

PATIENCE = 400  # seconds for each step; an emulator compiles slowly
LEAST_ACCURACY = 0.7


def best_accuracy():
    for path in home.runs_folder().rglob("metrics.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["name"] == "accuracy"]
        return max((float(row["value"] or 0) for row in rows), default=0)
    return 0


def has_ended():
    (record,) = home.runs_folder().rglob("run.json")
    try:
        return json.loads(record.read_bytes())["status"] in ("stopped", "finished")
    except PermissionError:  # Windows, while the file is being replaced
        return False


def steps():
    """Yields each condition to wait for, after its name."""
    (window,) = (each for each in QApplication.topLevelWidgets() if isinstance(each, QMainWindow))
    window.activateWindow()
    yield "LeNet is open", lambda: "LeNet" in window.windowTitle() and window.isActiveWindow()
    QTest.keySequence(window, QKeySequence("F5"))
    yield f"the accuracy is {LEAST_ACCURACY}", lambda: best_accuracy() >= LEAST_ACCURACY
    QTest.keySequence(window, QKeySequence("Shift+F5"))
    yield "the run has ended", has_ended
    assert any(home.runs_folder().rglob("snapshots/*.solverstate"))
    yield "the window is idle", lambda: not window.training.active
    for path in sys.argv[1:]:
        window.grab().save(path)
    assert window.close()


class Driver:
    def __init__(self):
        self.finished = False
        self._steps, self._began = steps(), time.monotonic()
        self._name, self._condition = "the program has started", lambda: True

    def go_on(self):
        try:
            assert time.monotonic() - self._began < PATIENCE, f"Waited in vain until {self._name}."
            assert QApplication.activeModalWidget() is None, "A dialog has opened."
            if not self.finished and self._condition():
                print(f"{time.monotonic() - self._began:5.1f} s: {self._name}", flush=True)
                self._began, self._condition = time.monotonic(), lambda: False
                self._name, self._condition = next(self._steps)
        except StopIteration:
            self.finished = True
        except Exception:
            traceback.print_exc()
            labels = (each for each in QApplication.allWidgets() if isinstance(each, QLabel))
            print("On screen:", ascii([each.text() for each in labels if each.isVisible()]))
            QApplication.exit(1)


def drive():
    assert not home.data_folder().exists(), f"{home.data_folder()} is left from an earlier launch."
    print("The user's data is in", ascii(str(home.data_folder())), flush=True)
    run_event_loop, driver = QApplication.exec, Driver()

    def run_with_driver(*_):
        timer = QTimer(interval=200, timeout=driver.go_on)
        timer.start()
        return run_event_loop()

    QApplication.exec = run_with_driver
    QApplication.setDesktopSettingsAware(False)  # wine 8 lacks the service behind them
    status = main([])
    log = home.logs_folder() / "netbrew.log"
    assert not log.exists(), log.read_text("utf-8")
    assert status == 0 and driver.finished


if __name__ == "__main__":
    drive()
