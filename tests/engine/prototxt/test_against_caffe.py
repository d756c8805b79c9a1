import subprocess

import pytest

from netbrew.prototxt.reading import read_net
from netbrew.prototxt.text_document import TextDocument
from tests.engine.prototxt.helpers import OLD, params
from tests.peers import caffe_python

pytestmark = pytest.mark.slow


def test_old_nets_mean_what_caffes_converter_makes_of_them(zoo, tmp_path):
    converter = caffe_python().with_name("upgrade_net_proto_text")
    (tmp_path / "old.prototxt").write_text(OLD)
    names = ["netscope/nin", "netscope/vgg-16", "mtcnn/det1", "mobilenet/mobilenet_deploy"]
    for path in [tmp_path / "old.prototxt", *(zoo / f"{name}.prototxt" for name in names)]:
        theirs = tmp_path / "theirs.prototxt"
        subprocess.run([converter, path, theirs], check=True, capture_output=True, timeout=120)
        ours = TextDocument.open(path)
        ours.upgrade()
        assert params(ours.definition()) == params(read_net(theirs)), path
