"""What a task is asked for, and what it answers with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from netbrew.data.source import Indexes
from netbrew.starters.text import Fields

# Within a new project.
DATA_FOLDER, PRETRAINED_FOLDER = "data", "pretrained"

# Both kinds crop and mirror. "stored" adds varied copies of a small set, which stock Caffe reads.
# "live" varies each picture anew as it is read, which only Netbrew can.
Augmentation = Literal["none", "stored", "live"]
AUGMENTATIONS: tuple[Augmentation, ...] = ("none", "stored", "live")


@dataclass(frozen=True)
class Wishes:
    """What the user decides. The data decides the rest."""

    title: str = "Untitled"
    augmentation: Augmentation = "stored"
    pretrained: bool = False  # whether the body is ResNet-18's
    may_copy: bool = True  # whether files may be added to the data set


@dataclass(frozen=True)
class Feed:
    """How samples reach a net. Each text is a sentence about one choice, or empty."""

    batch_size: int
    test_batch_size: int
    transform: Fields = field(default_factory=dict)  # the transform_param of both phases
    variation: Fields = field(default_factory=dict)  # and what only training adds to it
    normalisation: str = ""
    augmentation: str = ""
    # If training reads stored copies: the original of each, and the fields of `augment` for them.
    copies: Indexes | None = None
    copy_changes: Mapping[str, float] = field(default_factory=dict)
    own_variation: Fields = field(default_factory=dict)  # what training adds to the layer's block


@dataclass(frozen=True)
class Schedule:
    """Adam, at a rate that falls to 0."""

    rate: float
    iterations: int
    test_interval: int
    test_batches: int
    decay: float
    regularization: str = "L2"
    ap_version: str | None = None  # for a detector


@dataclass(frozen=True)
class Starter:
    """Texts whose paths are from the project's folder. The solver does not name its net yet."""

    net: str
    solver: str
    choices: dict[str, str]  # a sentence for each heading, such as "Net"
    caveats: list[str] = field(default_factory=list)
