"""The tasks, and which of them a net or a data set is for."""

from netbrew.analysis.heads import Head, heads
from netbrew.analysis.report import NetAnalysis
from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Reader
from netbrew.tasks.base import Output, Task
from netbrew.tasks.classification import ClassificationTask
from netbrew.tasks.detection import DetectionTask
from netbrew.tasks.picture_to_picture import PictureToPictureTask
from netbrew.tasks.regression import RegressionTask
from netbrew.tasks.segmentation import SegmentationTask

# From the most particular down: regression takes whatever numbers are left.
TASKS: tuple[Task, ...] = (
    DetectionTask(),
    SegmentationTask(),
    ClassificationTask(),
    PictureToPictureTask(),
    RegressionTask(),
)


def task_of_net(analysis: NetAnalysis) -> tuple[Task, Head] | None:
    """By the head that weighs most in the loss. None if nothing is compared with a truth."""
    matches = ((task, head) for head in heads(analysis) for task in TASKS)
    return next(((task, head) for task, head in matches if task.matches_head(head)), None)


def task_of_output(output: Output) -> Task:
    return next(task for task in TASKS if task.matches_output(output))


def task_of_data(dataset: DataSet) -> Task:
    return next(task for task in TASKS if task.matches_data(dataset))


def drawing_task(dataset: DataSet) -> Task | None:
    """The data's task if it draws, found without counting any classes."""
    return next((task for task in TASKS if task.draws and task.matches_data(dataset)), None)


def task_of_source(reader: Reader) -> Task:
    """Classes and quantities are told apart only by the import, which treats them alike."""
    return next(task for task in TASKS if task.matches_source(reader))
