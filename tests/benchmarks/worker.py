"""Runs one engine in a process of its own, taking requests as lines of JSON.

Caffe's Python is 3.6, so this file keeps to what that has.
"""

import json
import sys
import time

import numpy as np


def load_caffe_like(caffe, request):
    if request["train"]:
        solver = caffe.get_solver(request["solver"])
        net, run = solver.net, lambda: solver.step(1)
    else:
        net = caffe.Net(request["net"], caffe.TEST)
        run = net.forward
    random = np.random.default_rng(0) if hasattr(np.random, "default_rng") else np.random
    net.blobs["data"].data[...] = random.normal(size=net.blobs["data"].data.shape)
    if request["train"]:
        labels = net.blobs["label"].data
        labels[...] = np.arange(labels.size) % request["classes"]
    weights = 0
    for layer in net.layers:
        if layer.type != "BatchNorm":
            weights += sum(blob.count for blob in layer.blobs)
        elif not request["train"]:  # statistics that keep the values finite
            layer.blobs[1].data[...] = layer.blobs[2].data[...] = 1
    return run, weights


def load(engine, request):
    if engine.startswith("torch"):
        import nets
        import torch
        import torch_model

        torch.set_num_threads(request["threads"])
        design = nets.DESIGNS[request["design"]]()
        return torch_model.prepare(design, request["train"], engine == "torch-channels-last")
    if engine == "netbrew":
        from netbrew.jit import set_threads

        set_threads(request["threads"])
    return load_caffe_like(__import__(engine), request)


def timed(run, seconds):
    """At least one run, and as many more as fit."""
    times, end = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times


def peak_bytes():
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def main(engine):
    run = None
    for line in sys.stdin:
        request = json.loads(line)
        if request["do"] == "load":
            run = None  # frees the last net first
            run, answer = load(engine, request)
            run()
        elif request["do"] == "time":
            answer = timed(run, request["seconds"])
        elif request["do"] == "compiled":
            answer = sys.modules["netbrew.jit.cache"].compiled
        else:
            answer = peak_bytes()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
