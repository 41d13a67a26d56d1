"""The names of the files in a model's folder."""

MANIFEST, WEIGHTS = "manifest.json", "weights.safetensors"
ENCODER, DECODER, LINKER = "encoder.onnx", "decoder.onnx", "linker.onnx"
TOKENIZER = "tokenizer.json"
