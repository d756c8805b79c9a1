"""The views of each task, by the task's name."""

from typing import NamedTuple

from netbrew.tasks.classification import ClassificationTask
from netbrew.tasks.picture_to_picture import PictureToPictureTask
from netbrew.tasks.regression import RegressionTask
from netbrew_app.evaluation.views.base import AnswerView, ResultView
from netbrew_app.evaluation.views.classification import ClassificationView
from netbrew_app.evaluation.views.picture_to_picture import PictureToPictureView
from netbrew_app.evaluation.views.regression import RegressionView


class TaskViews(NamedTuple):
    result: type[ResultView]  # in the Evaluation panel
    answer: type[AnswerView] = AnswerView  # in the Predict panel


VIEWS = {
    ClassificationTask.name: TaskViews(ClassificationView),
    PictureToPictureTask.name: TaskViews(PictureToPictureView),
    RegressionTask.name: TaskViews(RegressionView),
}
