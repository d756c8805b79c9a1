"""Each situation in README.md gets the response that its table asks for."""

from pathlib import Path

import pytest

from tests.situations import Situations

REPORTED = Situations(Path(__file__).parent)


@pytest.mark.parametrize("name", REPORTED.expected)
def test_gets_its_response(tmp_path, name):
    REPORTED.verify(name, tmp_path)
