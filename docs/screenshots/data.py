"""The pictures of docs/projects.md and docs/evaluation.md."""

import numpy as np
from camera import pause, shoot, studio, wait_until
from PIL import Image

from netbrew.data.dataset import open_dataset
from netbrew.data.samples import ensure_sample
from netbrew.util import home

with studio() as window:
    clothes = open_dataset(ensure_sample("fashion_mnist"))
    folder = home.data_folder().parent / "Wardrobe"
    for index, (pixels, label) in enumerate(zip(*clothes.test.read(np.arange(900)), strict=True)):
        if label in (1, 3, 7, 8):
            (own := folder / clothes.class_names[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[0]).save(own / f"{index}.png")

    window.data.new_project(folder)
    dialog = window.data.dialog
    wait_until(dialog.import_button.isEnabled)
    pause(15)  # while it chooses a net and times it
    dialog.source.setText("~/Pictures/Wardrobe")  # in place of this run's temporary folders
    dialog.out.setText("~/Projects/wardrobe")
    shoot(dialog, "import")
    dialog.reject()

    with window.workspace.edit("Shorten"):
        window.workspace.solver.set_field(None, "max_iter", 600)
    window.training.train()
    wait_until(lambda: window.training.model and not window.training.active, 900)
    window.banner.dismiss()
    window.open_dropped([min((folder / "Sneaker").iterdir())])
    window.show_panel("evaluation")
    wait_until(lambda: window.panel("evaluation").result and window.panel("predict").prediction)
    pause(2)
    shoot(window.centralWidget(), "evaluation")
