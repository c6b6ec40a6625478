"""ONNX Runtime's CPU kernels in float32, as optimised graphs of ONNX's operators."""

import numpy as np
import onnx
import onnxruntime

import ascend_ops

from ..harness.rows import Array, Idioms


def _idioms(steps: list[str], **inputs: Array) -> Idioms:
    """Run `steps`, which are in ONNX's text syntax and leave their result in `y`."""
    if any(array.dtype not in (np.float32, np.int64) for array in inputs.values()):
        return {}
    declared = ", ".join(
        f"{'int64' if array.dtype == np.int64 else 'float'}{list(array.shape)} {name}"
        for name, array in inputs.items()
    )
    header = '<ir_version: 10, opset_import: ["": 21]>'
    model = onnx.parser.parse_model(f"{header} g ({declared}) => (float[] y) {{{' '.join(steps)}}}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = ascend_ops.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def fresh() -> Array:
        return session.run(None, inputs)[0]

    result, binding = np.array(fresh()), session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("y", "cpu", 0, result.dtype, result.shape, result.ctypes.data)

    def bound() -> Array:
        session.run_with_iobinding(binding)
        return result

    return {"run": fresh, "into one result": bound}


def kl_div(x: Array, target: Array, reduction: str, log_target: bool) -> Idioms:
    if log_target:
        steps = ["p = Exp(t)", "gap = Sub(t, x)", "terms = Mul(p, gap)"]
    else:
        steps = ["log_p = Log(t)", "gap = Sub(log_p, x)", "terms = Mul(t, gap)"]
    last = "ReduceSum <keepdims = 0>" if reduction == "sum" else "Identity"
    return _idioms([*steps, f"y = {last} (terms)"], x=x, t=target)


def kl_div_with_logits(
    logits: Array, target_logits: Array, reduction: str, axis: int, where: None
) -> Idioms:
    steps = [
        f"log_q = LogSoftmax <axis = {axis}> (student)",
        f"log_p = LogSoftmax <axis = {axis}> (teacher)",
        "p = Exp(log_p)",
        "gap = Sub(log_p, log_q)",
        "terms = Mul(p, gap)",
        f"axes = Constant <value_ints = [{axis}]> ()",
        "y = ReduceSum <keepdims = 0> (terms, axes)",
    ]
    return _idioms(steps, student=logits, teacher=target_logits)


def eltwise(inputs: list[Array], mode: str, coeff: list[float] | None = None) -> Idioms:
    named = {f"x{k}": array for k, array in enumerate(inputs)}
    steps, terms = [], list(named)
    for k, weight in enumerate(coeff or []):
        steps += [f"c{k} = Constant <value_float = {weight}> ()", f"w{k} = Mul(x{k}, c{k})"]
        terms[k] = f"w{k}"
    if mode == "product":  # Mul takes just two inputs.
        for k in range(1, len(terms)):
            steps.append(f"p{k} = Mul({terms[k - 1]}, x{k})")
            terms[k] = f"p{k}"
        return _idioms([*steps, f"y = Identity({terms[-1]})"], **named)
    operator = "Max" if mode == "max" else "Add" if len(terms) == 2 else "Sum"
    return _idioms([*steps, f"y = {operator}({', '.join(terms)})"], **named)


def one_hot(x: Array, depth: int, on: float, off: float, axis: int, dtype: np.dtype) -> Idioms:
    steps = [
        f"depth = Constant <value_int = {depth}> ()",
        f"y = OneHot <axis = {axis}> (x, depth, values)",
    ]
    return _idioms(steps, x=x, values=np.array([off, on], dtype))
