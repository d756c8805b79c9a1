"""Runs one engine in a process of its own, taking requests as lines of JSON.

Caffe's Python is 3.6, so this file keeps to what that has.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np


def load_caffe_like(caffe, request):
    solver = caffe.get_solver(request["solver"])
    net, run = solver.net, lambda: solver.step(1)
    random = np.random.default_rng(0) if hasattr(np.random, "default_rng") else np.random
    net.blobs["data"].data[...] = random.normal(size=net.blobs["data"].data.shape)
    labels = net.blobs["label"].data
    labels[...] = np.arange(labels.size) % request["classes"]
    weights = 0
    for layer in net.layers:
        if layer.type != "BatchNorm":
            weights += sum(blob.count for blob in layer.blobs)
        else:  # statistics that keep a frozen layer's values finite
            layer.blobs[1].data[...] = layer.blobs[2].data[...] = 1
    return run, weights


def load_for_inference(engine, request):
    shape, threads = [1, *request["shape"]], request["threads"]
    inputs = {request["input"]: np.random.default_rng(0).standard_normal(shape, np.float32)}
    if engine == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(request["onnx"], options)
        return lambda: session.run(None, inputs)
    if engine == "openvino":
        import openvino

        core = openvino.Core()
        graph = core.read_model(request["onnx"])
        graph.reshape(shape)
        # Left to itself, it drops to bfloat16 where the processor has that.
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        call = core.compile_model(graph, "CPU", settings).create_infer_request()
        return lambda: call.infer(inputs)
    import netbrew
    from netbrew.jit import set_threads

    set_threads(threads)
    model = netbrew.Model(request["net"], weights=request["weights"])
    return lambda: model.forward(**inputs)


def load(engine, request):
    if "onnx" in request:
        return load_for_inference(engine, request), None
    if engine.startswith("torch"):
        import nets
        import torch
        import torch_model

        torch.set_num_threads(request["threads"])
        design = nets.DESIGNS[request["design"]]()
        return torch_model.prepare(design, engine == "torch-channels-last")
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
    if sys.platform == "linux":  # where getrusage counts the parent's peak too
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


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
