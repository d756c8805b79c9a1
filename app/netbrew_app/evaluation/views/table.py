"""The views of each task, by the task's name."""

from typing import NamedTuple

from netbrew.tasks.classification import ClassificationTask
from netbrew.tasks.detection import DetectionTask
from netbrew.tasks.picture_to_picture import PictureToPictureTask
from netbrew.tasks.regression import RegressionTask
from netbrew.tasks.segmentation import SegmentationTask
from netbrew_app.evaluation.views.base import AnswerView, ResultView
from netbrew_app.evaluation.views.classification import ClassificationView
from netbrew_app.evaluation.views.detection import BoxesView, DetectionView
from netbrew_app.evaluation.views.drawn import DrawnAnswerView
from netbrew_app.evaluation.views.picture_to_picture import PictureToPictureView
from netbrew_app.evaluation.views.regression import RegressionView
from netbrew_app.evaluation.views.segmentation import SegmentationView


class TaskViews(NamedTuple):
    result: type[ResultView]  # in the Evaluation panel
    answer: type[AnswerView] = AnswerView  # in the Predict panel


VIEWS = {
    ClassificationTask.name: TaskViews(ClassificationView),
    DetectionTask.name: TaskViews(DetectionView, BoxesView),
    PictureToPictureTask.name: TaskViews(PictureToPictureView, DrawnAnswerView),
    SegmentationTask.name: TaskViews(SegmentationView, DrawnAnswerView),
    RegressionTask.name: TaskViews(RegressionView),
}
