"""The two halves of one of the model's layers, as graphs for ONNX Runtime.

Weights are inputs like any other, so that they can stay on disk until they are used.
"""

from functools import cache

import numpy as np
import onnx.parser
import onnxruntime

HEADER = '<ir_version: 10, opset_import: ["": 23, "unseat": 1]>'

# x @ weight + bias in 8 bits. Each token has a scale of its own, so that what is found in a text
# does not depend on the texts that are read with it.
LINEAR = """
<domain: "unseat", opset_import: ["": 23]>
Linear (x, weight, scale, bias) => (y) {
    last_axis = Constant<value_ints = [-1]>()
    levels = Constant<value_float = 127.0>()
    one = Constant<value_float = 1.0>()
    zero = Constant<value = uint8 {128}>()
    sizes = Abs(x)
    largest = ReduceMax(sizes, last_axis)
    step = Div(largest, levels)
    steps = Div(x, step)
    rounded = QuantizeLinear(steps, one, zero)
    whole = MatMulInteger(rounded, weight, zero)
    product = Cast<to = 1>(whole)
    by_token = Mul(product, step)
    by_column = Mul(by_token, scale)
    y = Add(by_column, bias)
}
"""

# A head's sink is a first key and value of zeros, whose score is in `mask`.
ATTENTION = """
attention (
    float[1, T, 640] x, float[1, T, 32] cos, float[1, T, 32] sin, float[1, 14, T, S] mask,
    float[640] input_layernorm, float[640] post_attention_layernorm,
    int8[640, 896] q_proj, float[896] q_proj_scale, float[896] q_proj_bias,
    int8[640, 128] k_proj, float[128] k_proj_scale, float[128] k_proj_bias,
    int8[640, 128] v_proj, float[128] v_proj_scale, float[128] v_proj_bias,
    int8[896, 640] o_proj, float[640] o_proj_scale, float[640] o_proj_bias,
    float[640, 128] router, float[128] router_bias
) => (float[1, T, 640] y, float[1, T, 640] normed, float[1, T, 4] shares, int64[1, T, 4] chosen)
<int64[6] sink = {0, 1, 0, 0, 0, 0}, int64[1] four = {4}> {
    h = RMSNormalization<epsilon = 1e-5>(x, input_layernorm)
    q = unseat.Linear(h, q_proj, q_proj_scale, q_proj_bias)
    k = unseat.Linear(h, k_proj, k_proj_scale, k_proj_bias)
    v = unseat.Linear(h, v_proj, v_proj_scale, v_proj_bias)
    queries = RotaryEmbedding<interleaved = 1, num_heads = 14>(q, cos, sin)
    turned = RotaryEmbedding<interleaved = 1, num_heads = 2>(k, cos, sin)
    keys = Pad(turned, sink)
    values = Pad(v, sink)
    seen = Attention<q_num_heads = 14, kv_num_heads = 2>(queries, keys, values, mask)
    change = unseat.Linear(seen, o_proj, o_proj_scale, o_proj_bias)
    y = Add(x, change)
    normed = RMSNormalization<epsilon = 1e-5>(y, post_attention_layernorm)
    fit = MatMul(normed, router)
    scores = Add(fit, router_bias)
    best, chosen = TopK(scores, four)
    shares = Softmax(best)
}
"""

EXPERT = """
expert (
    float[T, 640] x, float[T, 1] share,
    int8[640, 1280] gate_up_proj, float[1280] gate_up_proj_scale, float[1280] gate_up_proj_bias,
    int8[640, 640] down_proj, float[640] down_proj_scale, float[640] down_proj_bias
) => (float[T, 640] y)
<float most = {7.0}, float least = {-7.0}, float alpha = {1.702}, float unit = {1.0}> {
    both = unseat.Linear(x, gate_up_proj, gate_up_proj_scale, gate_up_proj_bias)
    any_gate, any_up = Split<axis = 1, num_outputs = 2>(both)
    gate = Clip(any_gate, , most)
    up = Clip(any_up, least, most)
    steeper = Mul(gate, alpha)
    open = Sigmoid(steeper)
    gated = Mul(gate, open)
    raised = Add(up, unit)
    h = Mul(raised, gated)
    down = unseat.Linear(h, down_proj, down_proj_scale, down_proj_bias)
    y = Mul(down, share)
}
"""

PRODUCT = "product (float[T, I] x, float[I, O] weight) => (float[T, O] y) { y = MatMul(x, weight) }"


def product(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """On the caller's thread. NumPy would start threads of its own, which then spin."""
    return np.asarray(session(PRODUCT).run(None, {"x": x, "weight": weight})[0])


@cache
def session(graph: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each core is given texts of its own
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    model = onnx.parser.parse_model(HEADER + graph + LINEAR)
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
