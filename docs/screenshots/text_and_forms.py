"""The picture in docs/text-and-forms.md."""

from camera import shoot, studio

with studio() as window:
    window.show_panel("prototxt")
    window.show_panel("properties")
    window.workspace.select([window.workspace.net.index_of("conv1")])
    shoot(window, "text-and-forms")
