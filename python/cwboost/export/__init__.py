"""Models as SQL, ONNX and workbooks."""
