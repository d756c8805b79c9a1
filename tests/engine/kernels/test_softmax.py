import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netbrew.errors import NetbrewError
from netbrew.kernels import reference
from tests.engine.kernels.helpers import Trial, close, normal, shapes, thread_counts


def softmax(x):
    return np.apply_along_axis(reference.softmax, 1, x.astype(float))


def labels_for(shape):
    """With -1, to be ignored."""
    return np.random.default_rng(shape).integers(-1, shape[1], (shape[0], 1, *shape[2:]))


@given(shapes, st.sampled_from([0, -500, 500]), thread_counts)
def test_softmax(shape, offset, count):
    x = 5 * normal(shape) + offset
    trial, top = Trial('type: "Softmax"', [x], count), softmax(x)
    close(trial.top, top, 1e-6)
    close(trial.diff, top * (trial.top_diff - (trial.top_diff * top).sum(1, keepdims=True)))


@given(shapes, st.sampled_from(["VALID", "FULL", "BATCH_SIZE", "NONE"]), thread_counts)
def test_softmax_with_loss(shape, mode, count):
    x, labels = 3 * normal(shape), labels_for(shape)
    text = f'type: "SoftmaxWithLoss" loss_param {{ ignore_label: -1 normalization: {mode} }}'
    trial = Trial(text, [x, labels], count)
    truth = np.indices(shape)[1] == labels
    divisor = {"VALID": truth.sum() or 1, "FULL": labels.size, "BATCH_SIZE": shape[0]}.get(mode, 1)
    rows = np.moveaxis(x, 1, -1).reshape(-1, shape[1]).astype(float)
    label, diff = labels.reshape(-1), np.zeros(rows.shape)
    close(trial.top, reference.softmax_loss_forward(rows, label, divisor, ignore_label=-1))
    reference.softmax_loss_backward(trial.top_diff.item(), rows, label, diff, divisor, -1)
    close(np.moveaxis(trial.diff, 1, -1).reshape(rows.shape), diff)


def test_the_loss_is_capped_and_nan_is_not_hidden():
    label = np.zeros(1)
    hopeless = Trial('type: "SoftmaxWithLoss"', [np.array([[0, 1000]]), label], 1)
    assert hopeless.top == pytest.approx(87.3365, abs=1e-4)
    assert np.isnan(Trial('type: "SoftmaxWithLoss"', [np.array([[0, np.nan]]), label], 1).top)


@given(shapes, st.integers(1, 3))
def test_accuracy(shape, top_k):
    x, labels, top_k = np.round(normal(shape)), labels_for(shape), min(top_k, shape[1])
    text = f'type: "Accuracy" accuracy_param {{ ignore_label: -1 top_k: {top_k} }}'
    trial = Trial(text, [x, labels], 2, tops=2)
    rivals = (x >= np.take_along_axis(x, labels, 1)).sum(1, keepdims=True)
    right, classes = (rivals <= top_k)[labels >= 0], labels[labels >= 0]
    close(trial.top, right.sum() / max(right.size, 1))
    seen = np.bincount(classes, minlength=shape[1])
    close(trial.tops[1], np.bincount(classes, right, shape[1]) / np.maximum(seen, 1))


@pytest.mark.parametrize("kind", ["SoftmaxWithLoss", "Accuracy"])
@pytest.mark.parametrize("label", [3, -1, 1e20, np.nan, np.inf])
def test_a_label_out_of_range_is_refused(kind, label):
    with pytest.raises(NetbrewError, match="outside the valid range 0 to 2"):
        Trial(f'type: "{kind}"', [normal((2, 3)), np.array([0, label])], 1)
