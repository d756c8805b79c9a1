"""Times `Model.forward` on one image beside the runtimes: python tests/benchmarks/inference.py

The nets are public ones from ../shared/zoo, with random weights, and the runtimes get our ONNX
export of each. NETBREW_TEST_TORCH names a Python that has onnxruntime and openvino.
"""

import argparse
import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path

from engines import Engine, in_turns
from random_weights import randomise
from tables import heading, row

import netbrew
from netbrew.export.exporting import Request, export
from netbrew.jit import set_threads, thread_count

ZOO = Path(__file__).parents[3] / "shared" / "zoo"
NETS = {
    "resnet": ("ResNet-50", "resnet/ResNet-50-deploy"),
    "mobilenet2": ("MobileNet v2", "mobilenet/mobilenet_v2_deploy"),
    "squeezenet": ("SqueezeNet", "squeezenet/deploy"),
    "googlenet": ("GoogLeNet", "bvlc-caffe/bvlc_googlenet/deploy"),
    "mobilenet": ("MobileNet", "mobilenet/mobilenet_deploy"),
    "densenet": ("DenseNet-121", "densenet/DenseNet_121"),
    "alexnet": ("AlexNet", "bvlc-caffe/bvlc_alexnet/deploy"),
    "shufflenet": ("ShuffleNet", "shufflenet/shufflenet_1x_g3_deploy"),
    "ssd": ("MobileNet-SSD", "mobilenet-ssd/MobileNetSSD_deploy"),
}
ENGINES = ("model", "onnxruntime", "openvino")


def files_for(path, folder):
    weights, onnx = folder / "weights.caffemodel", folder / "model.onnx"
    net = netbrew.Net(path, netbrew.TEST)
    randomise(net)
    net.save(weights)
    model = netbrew.Model(path, weights=weights)
    export(Request(model, "onnx", onnx))
    ((name, shape),) = model.deploy.inputs.items()
    files = {"net": path, "weights": weights, "onnx": onnx}
    return {key: str(file) for key, file in files.items()} | {"input": name, "shape": shape[1:]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="*", help=f"any of {', '.join(NETS)}, or a prototxt")
    parser.add_argument("--rounds", type=int, default=6, help="turns that each engine gets")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of a turn")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    set_threads(options.threads)
    times = ("Netbrew, ms", "ONNX Runtime, ms", "OpenVINO, ms", "The faster ÷ Netbrew")
    heading("Net", *times, "Peak MiB: Netbrew", "ONNX Runtime")
    for name in options.nets or NETS:
        title, path = NETS.get(name, (Path(name).stem, None))
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            files = files_for(ZOO / f"{path}.prototxt" if path else Path(name), Path(folder))
            with Engine("model") as engine:  # so that compiling is not in the memory measured
                engine.ask("load", threads=thread_count(), **files)
            engines = [stack.enter_context(Engine(each)) for each in ENGINES]
            for engine in engines:
                engine.ask("load", threads=thread_count(), **files)
            ours, *theirs = in_turns(engines, options.rounds, options.seconds)
            peaks = [f"{engine.ask('peak') / 2**20:.0f}" for engine in engines[:2]]
        row(
            title, *(f"{ms:.2f}" for ms in (ours, *theirs)), f"**{min(theirs) / ours:.2f}**", *peaks
        )


if __name__ == "__main__":
    main()
