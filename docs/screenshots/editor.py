"""The pictures of docs/editor.md. Those of public nets need the files in ../shared/zoo."""

from pathlib import Path

from camera import pause, shoot, studio
from PySide6.QtCore import QPointF

ZOO = Path(__file__).parents[3] / "shared" / "zoo"
# For each picture: the net, the layer to look at, how far right of and below it, and the scale.
PUBLIC = {
    "graph-googlenet": (
        "bvlc-caffe/bvlc_googlenet/deploy.prototxt",
        "inception_3a/output",
        110,
        20,
        0.7,
    ),
    "graph-resnet": ("resnet/ResNet-50-deploy.prototxt", "res2a", 0, 10, 0.8),
    "graph-ssd": ("mobilenet-ssd/MobileNetSSD_deploy.prototxt", "conv13", 380, 0, 0.7),
}


def node_named(window, name):
    return next(node for node in window.canvas.scene.graph.nodes if node.head.name == name)


with studio() as window:
    node = node_named(window, "pool1")
    window.workspace.select([node.layer])
    window.canvas.commands.search_to_add(QPointF(node.x + 250, node.y + 30), node.tops[0])
    window.canvas.commands.chooser.search.setText("norm")
    shoot(window, "editor")
    window.canvas.commands.chooser.dismiss()

    window.panels.toggle_dock("bottom")
    window.panels.toggle_dock("left")
    for picture, (file, name, right, down, scale) in PUBLIC.items():
        if (ZOO / file).exists():
            window.project.open(ZOO / file)
            pause()
            window.banner.dismiss()
            node = node_named(window, name)
            middle = QPointF(node.x + node.width / 2 + right, node.y + down)
            window.canvas.canvas.camera.look_at(middle, scale)
            shoot(window.canvas.canvas, picture)
