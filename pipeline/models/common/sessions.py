"""ONNX Runtime sessions."""

import onnxruntime


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    """On one thread: the pipeline runs a process per core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a config for every page size seen.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
