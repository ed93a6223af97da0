"""ONNX and Core ML export, and their verification. Runs from a checkout."""
