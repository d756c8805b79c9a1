"""What the user adds to a net's picture and prototxt cannot hold: groups of layers, and notes.

Layers go by the keys of `identity.layer_keys`.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from netbrew.diagram.layered import Point
from netbrew.errors import NetbrewError
from netbrew.util.records import from_fields

FARTHEST = 1e7  # beyond this a canvas loses its precision
LONGEST_NOTE = 2000
MOST_GROUPS, MOST_NOTES = 5000, 500


@dataclass(frozen=True)
class Group:
    """Of two groups, either one lies within the other or they share no layer."""

    name: str
    layers: frozenset[str]
    collapsed: bool = True


@dataclass(frozen=True)
class Note:
    """It is placed from a layer's node, so that it stays beside it when the layout changes."""

    text: str
    layer: str | None  # None to count from the origin
    offset: Point


@dataclass(frozen=True)
class Annotations:
    groups: tuple[Group, ...] = ()
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        if len(self.groups) > MOST_GROUPS or len(self.notes) > MOST_NOTES:
            raise NetbrewError(
                f"A net can have up to {MOST_GROUPS:,} groups and {MOST_NOTES} notes."
            )
        if any(len(note.text) > LONGEST_NOTE for note in self.notes):
            raise NetbrewError(f"A note can have up to {LONGEST_NOTE:,} characters. Shorten it.")

    def __bool__(self) -> bool:
        return bool(self.groups or self.notes)

    def with_group(self, group: Group) -> Annotations:
        for other in self.groups:
            if other.layers == group.layers:
                raise NetbrewError(f'These layers are the group "{other.name}" already.')
            if _overlap(other, group):
                raise NetbrewError(
                    f'Only a part of the group "{other.name}" is selected. Select all of it, or '
                    "ungroup it first."
                )
        return replace(self, groups=(*self.groups, group))

    def with_groups_that_fit(self, groups: Iterable[Group]) -> Annotations:
        """Leaves out those that repeat a group of the user's, or cut across one."""
        fitting = (
            group
            for group in groups
            if not any(own.layers == group.layers or _overlap(own, group) for own in self.groups)
        )
        return replace(self, groups=(*self.groups, *fitting))

    def without_groups(self, groups: Collection[Group]) -> Annotations:
        return replace(self, groups=tuple(each for each in self.groups if each not in groups))

    def with_changed_groups(self, groups: Collection[Group], **changes: Any) -> Annotations:
        changed = (replace(each, **changes) if each in groups else each for each in self.groups)
        return replace(self, groups=tuple(changed))

    def with_note(self, number: int, note: Note | None) -> Annotations:
        """Replaces a note, or removes it for None. The number after the last adds one."""
        middle = () if note is None else (note,)
        return replace(self, notes=(*self.notes[:number], *middle, *self.notes[number + 1 :]))

    def followed(
        self, renamed: Mapping[str, str], old: Sequence[str], new: Sequence[str]
    ) -> Annotations:
        """After an edit. `renamed` gives the new key of each layer that is left, by its old one.

        A new layer joins the groups that hold both of its neighbours in the file, and the notes of
        a deleted layer pass to the one before it.
        """
        kept = set(renamed.values())
        # For each run of new layers, by the layer before it: the layer after it, and the run.
        between: dict[str, tuple[str, list[str]]] = {}
        previous, newcomers = "", list[str]()
        for key in new:
            if key not in kept:
                newcomers.append(key)
                continue
            if newcomers:
                between[previous] = key, newcomers
            previous, newcomers = key, []
        groups: dict[frozenset[str], Group] = {}
        for group in self.groups:
            members = {renamed[key] for key in group.layers if key in renamed}
            for before in members & between.keys():
                after, joining = between[before]
                if after in members:
                    members.update(joining)
            if members:
                groups[frozenset(members)] = replace(group, layers=frozenset(members))
        heirs: dict[str | None, str | None] = {}
        heir = next(iter(new), None)
        for key in old:
            heir = heirs[key] = renamed.get(key, heir)
        notes = (replace(note, layer=heirs.get(note.layer)) for note in self.notes)
        return Annotations(tuple(groups.values()), tuple(notes))

    def to_json(self) -> dict[str, Any]:
        groups = [
            {"name": each.name, "collapsed": each.collapsed, "layers": sorted(each.layers)}
            for each in self.groups
        ]
        return {"groups": groups, "notes": list(map(asdict, self.notes))}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Annotations:
        """Version 1 of the layout has neither. Damaged fields raise ValueError or TypeError."""
        groups = [
            from_fields(Group, {**each, "layers": frozenset(map(str, each["layers"]))})
            for each in stored.get("groups", ())
        ]
        notes = []
        for each in stored.get("notes", ()):
            (x, y), layer = map(float, each["offset"]), each["layer"]
            if not math.hypot(x, y) < FARTHEST or not isinstance(layer, str | None):
                raise ValueError("a note is off the canvas")
            notes.append(from_fields(Note, {**each, "offset": (x, y)}))
        try:
            return cls(tuple(groups), tuple(notes))
        except NetbrewError as error:
            raise ValueError(str(error)) from error


def _overlap(first: Group, second: Group) -> bool:
    """Whether they share a layer, though neither holds the other."""
    ours, theirs = first.layers, second.layers
    return not (ours.isdisjoint(theirs) or ours <= theirs or theirs <= ours)
