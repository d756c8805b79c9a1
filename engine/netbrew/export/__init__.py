"""Taking a model elsewhere: deploy nets, ONNX and PyTorch."""
