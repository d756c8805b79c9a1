import numpy as np
from safetensors.numpy import save_file


def random_resnet(folder):
    """A folder such as a user would bring: ResNet-18's tensors, under PyTorch's names."""
    random, tensors = np.random.default_rng(0), {}

    def add(convolution, norm, *shape):
        filters = random.random(shape, np.float32) - np.float32(0.5)
        tensors[f"{convolution}.weight"] = filters * np.float32(4 / np.prod(shape[1:]) ** 0.5)
        for part, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            tensors[f"{norm}.{part}"] = np.full(shape[0], value, np.float32)

    add("conv1", "bn1", 64, 3, 7, 7)
    for stage, (inputs, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        for block, number in ((0, 1), (0, 2), (1, 1), (1, 2)):
            key, taken = f"layer{stage}.{block}", inputs if (block, number) == (0, 1) else width
            add(f"{key}.conv{number}", f"{key}.bn{number}", width, taken, 3, 3)
        if inputs != width:
            key = f"layer{stage}.0.downsample"
            add(f"{key}.0", f"{key}.1", width, inputs, 1, 1)
    tensors |= {"fc.weight": np.zeros((1000, 512), "f4"), "fc.bias": np.zeros(1000, "f4")}
    folder.mkdir(exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    return folder
