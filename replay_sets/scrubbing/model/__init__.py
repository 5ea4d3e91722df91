"""openai/privacy-filter, run in 8 bits. In PyTorch it takes 9 GB and is several times slower."""

import os

# ONNX Runtime reports on its use to Microsoft, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
