import pytest

from netbrew_app.editor.text.suggestions import suggest


@pytest.mark.parametrize(
    ("before", "words"),
    [
        ("layer { pooling_param { pool: ", ["MAX", "AVE", "STOCHASTIC"]),
        ('layer { convolution_param { bias_filler { type: "xa', ["xavier"]),
        ('layer { type: "ReLU" include { } _pa', ["relu_param"]),
        ('layer { name: "}" top: "a" }\nlayer { top: "b" }\nlayer { bottom: "', ["b", "a"]),
        ("layer { scale_param { bias_term: t", ["true"]),
        ("layer { reorg_param { o", []),
        ("layer { # na", []),
        ('layer { name: "my na', []),
        ("layer { convolution_param { num_output: 1", []),
    ],
)
def test_suggestions_follow_the_schema(before, words):
    assert [each.word for each in suggest(before, "net")[1]] == words
