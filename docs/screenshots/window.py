"""The README's picture: LeNet in mid-run, with its first pooling layer in the inspector."""

from camera import pause, shoot, studio, wait_until

with studio() as window:
    seen = []
    window.training.events.connect(seen.extend)
    window.training.train()
    window.workspace.select([window.workspace.net.index_of("pool1")])
    wait_until(lambda: any(getattr(event, "iteration", 0) > 1300 for event in seen[-50:]))
    pause(0.1)
    shoot(window, "window")
