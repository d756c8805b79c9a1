"""The import dialog's choices. Only those that apply to the source are shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from netbrew.blob import Shape
from netbrew.data.fitting import FITS
from netbrew.data.importing.importer import LARGEST_SIDE
from netbrew.data.importing.reader import ImportOptions
from netbrew.data.importing.splitting import DEFAULT_TEST_SHARE
from netbrew.util.text import CODE_PAGES
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import plain_label


class ImportForm(QObject):
    changed = Signal()  # by the user, in a way that alters the samples

    def __init__(self, form: QFormLayout) -> None:
        """Adds its rows to `form`, so that they line up with the dialog's own."""
        super().__init__(form)
        self._form = form
        self.height_box, self.width_box = (
            QSpinBox(minimum=1, maximum=LARGEST_SIDE) for _ in range(2)
        )
        self.colour = Segmented({"Grey": False, "Colour": True})
        self.fit = Segmented({fit.title(): fit for fit in FITS})
        self.pairs = QComboBox()
        self.pairs.addItem("No", {})
        for levels in (10, 25, 50):
            self.pairs.addItem(
                f"Add noise of {levels} levels, to learn to clean", {"noise": levels}
            )
        for times in (2, 3, 4):
            self.pairs.addItem(f"Shrink {times} times, to learn to enlarge", {"shrink": times})
        self.column = QComboBox()
        self.column.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.column.setMinimumContentsLength(16)
        self.goal = Segmented({"Automatic": None, "Classes": False, "Quantity": True})
        self.skip = QLineEdit(placeholderText="columns, separated by commas")
        self.keep = QLineEdit(placeholderText="columns that were left out")
        self.decimal = Segmented({"Automatic": None, "Point": ".", "Comma": ","})
        self.encoding = QComboBox()
        self.encoding.addItem("Automatic", None)
        for codec, script in CODE_PAGES.items():
            self.encoding.addItem(f"{script} ({codec})", codec)
        self.standardize = QCheckBox("Bring each column to mean 0 and deviation 1")
        self.own_split = QCheckBox("Keep the source's own")
        self.share = QSpinBox(maximum=90, suffix="%", value=round(100 * DEFAULT_TEST_SHARE))
        self.seed = QSpinBox(maximum=999_999)
        for box, name in (
            (self.height_box, "Height"),
            (self.width_box, "Width"),
            (self.pairs, "Make pairs from clean pictures"),
            (self.column, "Column to predict"),
            (self.encoding, "Encoding"),
            (self.keep, "Columns to keep"),
            (self.share, "Test share"),
            (self.seed, "Seed"),
        ):
            box.setAccessibleName(name)
            box.setToolTip(name)
        self._pairs_row = self.add_row("Make pairs", self.pairs)
        self._picture_rows = [
            self.add_row("Size", self.height_box, plain_label("×"), self.width_box, self.colour),
            self.add_row("Fit", self.fit),
        ]
        self._table_rows = [
            self.add_row("Predict", self.column, self.goal),
            self.add_row("Leave out", self.skip, plain_label("    Keep", "muted"), self.keep),
            self.add_row("Decimal mark", self.decimal),
            self.add_row("Standardise", self.standardize),
        ]
        self._encoding_row = self.add_row("Encoding", self.encoding)
        seed_title = plain_label("    Seed", "muted")
        self._split_row = self.add_row(
            "Test part", self.own_split, self.share, seed_title, self.seed
        )
        self._is_picture = self.is_table = self._has_test_part = self._is_filling = False
        self.standardize.setChecked(True)
        self.own_split.setChecked(True)
        for spin in (self.height_box, self.width_box):
            spin.setKeyboardTracking(False)
            spin.valueChanged.connect(self._take_size)
        for spin in (self.share, self.seed):
            spin.setKeyboardTracking(False)
            spin.valueChanged.connect(self._announce)
        for tick in (self.standardize, self.own_split):
            tick.clicked.connect(self._announce)
        self.colour.chosen.connect(self._take_colour)
        for switch in (self.fit, self.goal, self.decimal):
            switch.chosen.connect(self._announce)
        self.pairs.activated.connect(self._announce)
        self.column.activated.connect(self._announce)
        self.encoding.activated.connect(self._announce)
        self.skip.editingFinished.connect(self._announce)
        self.keep.editingFinished.connect(self._announce)
        self.own_split.toggled.connect(self._show_rows)
        self.reset()

    def reset(self) -> None:
        """For a new source."""
        self._is_picture = self.is_table = self._has_test_part = False
        self._has_own_size = self._has_own_colour = False
        self.column.clear()
        self.skip.clear()
        self.keep.clear()
        self.goal.set_value(None)
        self.decimal.set_value(None)
        self.encoding.setCurrentIndex(0)
        self.pairs.setCurrentIndex(0)
        self._form.setRowVisible(self._pairs_row, False)
        self._show_rows()
        self._form.setRowVisible(self._split_row, False)
        self._form.setRowVisible(self._encoding_row, False)

    def offer_pairs(self) -> None:
        """For pictures that have no labels."""
        self._form.setRowVisible(self._pairs_row, True)

    def withdraw_fit(self) -> None:
        """For pictures that are cut into patches, and never resized."""
        self._form.setRowVisible(self._picture_rows[1], False)

    def offer_encodings(self) -> None:
        """For text that is not Unicode."""
        self._form.setRowVisible(self._encoding_row, True)

    def offer_columns(self, names: Sequence[str], label: int) -> None:
        self.is_table = True
        self.column.clear()  # another encoding gives other names
        self.column.addItems(names)
        self.column.setCurrentIndex(label)
        self._show_rows()

    def offer_samples(self, picture: Shape | None, has_test_part: bool) -> None:
        self._is_picture, self._has_test_part = picture is not None, has_test_part
        if picture is not None:
            self._is_filling = True
            self.colour.set_value(picture[0] == 3)
            self.height_box.setValue(picture[1])
            self.width_box.setValue(picture[2])
            self._is_filling = False
        self._show_rows()

    def options(self) -> ImportOptions:
        column = (f"#{self.column.currentIndex() + 1}",) if self.is_table else ()
        is_quantity = self.goal.value
        keeps_split = self._has_test_part and self.own_split.isChecked()
        return ImportOptions(
            size=(self.height_box.value(), self.width_box.value()) if self._is_picture else None,
            fit=self.fit.value,
            color=self.colour.value if self._is_picture else None,
            test_share=None if keeps_split else self.share.value() / 100,
            seed=self.seed.value(),
            encoding=self.encoding.currentData(),
            label_column=column[0] if column and not is_quantity else None,
            target_columns=column if is_quantity else (),
            guesses_goal=is_quantity is None,
            skip_columns=_names(self.skip),
            keep_columns=_names(self.keep),
            decimal=self.decimal.value,
            standardize=self.is_table and self.standardize.isChecked(),
            **self.pairs.currentData(),
        )

    def own_options(self) -> ImportOptions:
        """Without the size and the colours that were only suggested."""
        options = self.options()
        size = options.size if self._has_own_size else None
        return replace(options, size=size, color=options.color if self._has_own_colour else None)

    def add_row(self, title: str, *widgets: QWidget, before_last: bool = False) -> QHBoxLayout:
        row = QHBoxLayout()
        row.setSpacing(8)
        for widget in widgets:
            row.addWidget(widget)
        if not isinstance(widgets[0], QLineEdit):
            row.addStretch()
        self._form.insertRow(self._form.rowCount() - before_last, title, row)
        return row

    def _show_rows(self) -> None:
        for row in self._picture_rows:
            self._form.setRowVisible(row, self._is_picture)
        for row in self._table_rows:
            self._form.setRowVisible(row, self.is_table)
        self._form.setRowVisible(self._split_row, True)
        self.own_split.setVisible(self._has_test_part)
        self.share.setEnabled(not (self._has_test_part and self.own_split.isChecked()))

    def _take_size(self) -> None:
        self._has_own_size |= not self._is_filling
        self._announce()

    def _take_colour(self) -> None:
        self._has_own_colour = True
        self._announce()

    def _announce(self) -> None:
        if not self._is_filling:
            self.changed.emit()


def _names(field: QLineEdit) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, field.text().split(","))))
