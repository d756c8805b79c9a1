"""The settings that runs obey, and the dialog for them."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QSpinBox, QWidget

from netbrew.jit.threads import MAX_THREADS, usable_cores
from netbrew_app.widgets import settings
from netbrew_app.widgets.labels import plain_label

_THREADS, _KEPT = "training/threads", "training/kept_snapshots"


def threads(resumed_with: int = 0) -> int:
    """0 for every core. A resumed run keeps its own count, on which its last bits depend."""
    return min(max(resumed_with or settings.get(_THREADS, 0), 0), MAX_THREADS)


def kept_snapshots() -> int:
    return max(settings.get(_KEPT, 5), 1)


class PreferencesDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Training Settings")
        self.threads = QSpinBox(maximum=max(usable_cores(), threads()))
        self.threads.setSpecialValueText(f"Every core ({usable_cores()})")
        self.threads.setValue(threads())
        self.kept = QSpinBox(minimum=1, maximum=1000)
        self.kept.setValue(kept_snapshots())
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Ok | choices.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.setContentsMargins(18, 18, 18, 14)
        form.setSpacing(10)
        form.addRow("&Threads", self.threads)
        form.addRow("&Snapshots kept besides the best", self.kept)
        form.addRow(plain_label("These apply from the next run on.", "muted"))
        form.addRow(buttons)

    def accept(self) -> None:
        settings.put(_THREADS, self.threads.value())
        settings.put(_KEPT, self.kept.value())
        super().accept()
