"""The picture of docs/editor.md."""

from camera import shoot, studio
from PySide6.QtCore import QPointF

with studio() as window:
    node = next(node for node in window.canvas.scene.graph.nodes if node.head.name == "pool1")
    window.workspace.select([node.layer])
    window.canvas.commands.search_to_add(QPointF(node.x + 250, node.y + 30), node.tops[0])
    window.canvas.commands.chooser.search.setText("norm")
    shoot(window, "editor")
    window.canvas.commands.chooser.dismiss()
