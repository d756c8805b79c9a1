"""Puts a data set into a net. These edit documents, so call them within one `workspace.edit`."""

from __future__ import annotations

from pathlib import Path

from google.protobuf import text_format

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport
from netbrew.data.dataset import DataSet
from netbrew.data.lmdb_source import backend_of
from netbrew.data.preprocessing import PREPROCESSING_FILE, Preprocessing
from netbrew.data.source import Source
from netbrew.data.writing import LABEL_MAP_FILE, PIXEL_SCALE
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import TEST, TRAIN, DataParameter, LayerParameter
from netbrew.proto.caffe_pb2 import TransformationParameter as Transform
from netbrew.prototxt.document import Document
from netbrew.prototxt.file_fields import spelled
from netbrew.tasks.picture_to_picture import PictureToPictureTask
from netbrew.tasks.registry import drawing_task, task_of_data, task_of_net

_BATCH_SIZES: dict[int, int] = {TRAIN: 64, TEST: 100}
_BATCH_VALUES = 1 << 20  # large pictures get smaller batches


def use_dataset(net: Document, dataset: DataSet) -> None:
    """Has both phases read it. A net in the old format is upgraded first."""
    if net.is_legacy:
        net.upgrade()
    net.upgrade_inputs()
    _require_same_kind(net, dataset)
    old = {phase: data_layer(net, phase) for phase in (TRAIN, TEST)}
    first = old[TRAIN] or old[TEST]
    tops = _tops(net, first, dataset)
    transforms = {phase: _transform(net, report or first, dataset) for phase, report in old.items()}
    parts = {TRAIN: dataset.train, TEST: dataset.test or dataset.train}
    indexes = {report.definition.index for report in old.values() if report is not None}
    is_pair = len(indexes) == 2 and all(
        each and each.is_a(_layer_type(dataset)) for each in old.values()
    )
    if is_pair and not dataset.hdf5_names:  # change only the lines that must change
        for phase, report in old.items():
            assert report is not None
            _repoint(net, report, parts[phase], transforms[phase])
            _repoint_truths(net, report, dataset)
        return
    layers = []
    for phase, part in parts.items():
        param = LayerParameter(name=first.name if first else "data", top=tops)
        param.name = "data" if first and first.is_a("Input") else param.name
        param.include.add(phase=phase)
        size = _batch_size(old[phase], phase, dataset, part)
        _set_source(param, written_path(net, part.path), size, dataset, transforms[phase])
        if label_map := _label_map(net, dataset):
            param.annotated_data_param.label_map_file = label_map
        layers.append(f"layer {{\n{text_format.MessageToString(param, as_utf8=True, indent=2)}}}\n")
    places = sorted(index for index in indexes if index is not None)
    for index in reversed(places):
        net.remove_layer(index)
    net.insert_layers(min(places, default=0), "".join(layers))


def data_layer(net: Document, phase: int) -> LayerReport | None:
    """The layer that brings this phase its samples, which may be a Python layer or a fork's."""
    return next((each for each in analyse(net.definition(), phase).layers if each.is_source), None)


def saved_preprocessing(net: Document, old: LayerReport) -> Preprocessing | None:
    """What an export left beside a deploy net."""
    folder = net.definition().folder
    if old.is_a("Input") and folder and (folder / PREPROCESSING_FILE).is_file():
        return Preprocessing.read(folder / PREPROCESSING_FILE)
    return None


def written_path(net: Document, path: Path) -> str:
    """Relative where the data lies within the net's folder, so that the two can move together."""
    return spelled(path, "data_param.source", net.definition().folder)


def _require_same_kind(net: Document, dataset: DataSet) -> None:
    """No change of a loss turns a classifier into a detector. An autoencoder needs no labels."""
    found, drawn = task_of_net(analyse(net.definition(), TRAIN)), drawing_task(dataset)
    if found is None or found[0] is drawn or not (drawn or found[0].draws):
        return
    if not isinstance(found[0], PictureToPictureTask) or drawn:
        raise NetbrewError(
            f"This net is for {found[0].name}, and the data for {task_of_data(dataset).name}. "
            "Make a new project from the data instead."
        )


def _layer_type(dataset: DataSet) -> str:
    return (
        "AnnotatedData" if dataset.has_boxes else "DenseImageData" if dataset.has_masks else "Data"
    )


def _label_map(net: Document, dataset: DataSet) -> str | None:
    path = dataset.folder / LABEL_MAP_FILE
    return written_path(net, path) if dataset.has_boxes and path.is_file() else None


def _tops(net: Document, old: LayerReport | None, dataset: DataSet) -> list[str]:
    """The names that the rest of the net reads, renamed if HDF5's datasets call for it."""
    names = list(dataset.hdf5_names[:2] or ("data", "label"))
    tops = list(old.param.top) if old else []
    if len(tops) > len(names):
        assert old is not None
        raise NetbrewError(
            f"This layer has {len(tops)} tops, and the data set gives {len(names)}. Remove the "
            "others, and put the data set in again.",
            layer=old.name,
        )
    has_loss = any(any(report.loss_weights) for report in analyse(net.definition(), TRAIN).layers)
    wants_label = any("label" in layer.param.bottom for layer in net.definition().layers)
    count = len(tops) if tops and has_loss and not wants_label else len(names)
    if not dataset.hdf5_names:
        return (tops + names[len(tops) :])[:count]
    for top, name in zip(tops, names, strict=False):
        if top != name:
            net.rename_blob(top, name)
    return names[:count]


def _transform(net: Document, old: LayerReport | None, dataset: DataSet) -> Transform:
    """The old layer's, as far as it suits the new samples."""
    transform = Transform()
    if dataset.hdf5_names:
        return transform
    channels, height, width = dataset.shape
    mean_file = written_path(net, dataset.mean_file) if dataset.mean_file else None
    largest = dataset.train.survey.largest
    if dataset.train.sample(0)[0].dtype.kind == "f":
        if largest > 10 and mean_file:
            transform.mean_file, transform.scale = mean_file, float(f"{2 / largest:.2g}")
        return transform
    if old is not None:
        transform.CopyFrom(old.param.transform_param)
        if saved := saved_preprocessing(net, old):
            mean = saved.mean_image
            transform.mean_value[:] = saved.mean_values if mean is None else mean.mean(axis=(1, 2))
            transform.scale = saved.scale
    if transform.HasField("mean_file"):
        transform.ClearField("mean_file")
        if mean_file:
            transform.mean_file = mean_file
    if len(transform.mean_value) not in (0, 1, channels):
        transform.ClearField("mean_value")
    if transform.crop_size > min(height, width):
        transform.ClearField("crop_size")
    if not (transform.HasField("scale") or transform.mean_file or transform.mean_value):
        transform.scale = PIXEL_SCALE
    return transform


def _batch_size(old: LayerReport | None, phase: int, dataset: DataSet, part: Source) -> int:
    values = max(dataset.train.sample(0)[0].size, 1)
    usual = min(_BATCH_SIZES[phase], max(_BATCH_VALUES // values, 8))
    return min(getattr(old and old.layer, "batch_size", 0) or usual, part.count)


def _repoint(net: Document, old: LayerReport, part: Source, transform: Transform) -> None:
    index, block = old.definition.index, old.traits.param_fields[0]
    settings = getattr(old.param, block)
    net.set_field(index, f"{block}.source", written_path(net, part.path))
    backend = backend_of(part.path) if block == "data_param" else None
    if backend and DataParameter.DB.Name(settings.backend) != backend:
        net.set_field(index, "data_param.backend", backend)
    if not 0 < settings.batch_size <= part.count:
        net.set_field(index, f"{block}.batch_size", min(part.count, _BATCH_SIZES[TEST]))
    before, after = (
        {field.name: value for field, value in each.ListFields()}
        for each in (old.param.transform_param, transform)
    )
    for name in before | after:
        if before.get(name) != after.get(name):
            net.set_field(index, f"transform_param.{name}", after.get(name))


def _repoint_truths(net: Document, old: LayerReport, dataset: DataSet) -> None:
    index, own = old.definition.index, old.param.dense_image_data_param
    if dataset.has_boxes:
        net.set_field(index, "annotated_data_param.label_map_file", _label_map(net, dataset))
    elif dataset.has_masks:
        changes = {"root_folder": None, "is_color": None if dataset.shape[0] == 3 else False}
        if own.crop_height > dataset.shape[1] or own.crop_width > dataset.shape[2]:
            changes |= {"crop_height": None, "crop_width": None}
        for name, value in changes.items():
            net.set_field(index, f"dense_image_data_param.{name}", value)


def _set_source(
    param: LayerParameter, source: str, batch_size: int, dataset: DataSet, transform: Transform
) -> None:
    if dataset.hdf5_names:
        param.type = "HDF5Data"
        param.hdf5_data_param.source, param.hdf5_data_param.batch_size = source, batch_size
        if param.include[0].phase == TRAIN:
            param.hdf5_data_param.shuffle = True
        return
    param.type = _layer_type(dataset)
    if transform.ListFields():
        param.transform_param.CopyFrom(transform)
    if dataset.has_masks:
        own = param.dense_image_data_param
        own.source, own.batch_size, own.is_color = source, batch_size, dataset.shape[0] == 3
        own.shuffle = param.include[0].phase == TRAIN
        return
    param.data_param.source, param.data_param.batch_size = source, batch_size
    is_leveldb = backend_of(dataset.train.path) == "LEVELDB"
    param.data_param.backend = DataParameter.LEVELDB if is_leveldb else DataParameter.LMDB
