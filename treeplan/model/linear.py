"""Matrix products through oneDNN. On AMD processors, torch's default kernels are half as fast."""

from typing import Any

import torch
from torch import Tensor, nn

_WORTHWHILE = 1 << 20
"""Below this many multiplications, starting a oneDNN kernel costs more than it saves."""
_AVAILABLE = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    plain = not (_AVAILABLE and x.is_cpu and x.dtype == torch.float32) or torch.is_autocast_enabled("cpu")
    if plain or x.numel() * len(weight) < _WORTHWHILE:
        return nn.functional.linear(x, weight, bias)
    product: Tensor = _Product.apply(x, weight, bias) if torch.is_grad_enabled() else _product(x, weight, bias)
    return product


def standard_rows(rows: int) -> int:
    """The next of four sizes in each doubling. For each new shape oneDNN compiles a kernel, and keeps 0.7 MB of it."""
    unit = 1 << max(0, (rows - 1).bit_length() - 3)
    return -(-rows // unit) * unit


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    rows = x.flatten(0, -2)
    if spare := standard_rows(len(rows)) - len(rows):
        rows = torch.cat([rows, rows.new_zeros(spare, rows.shape[1])])
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight.contiguous(), bias, "none", [], "")
    return product.resize_(*x.shape[:-1], len(weight))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = context.saved_tensors
        rows = gradient.flatten(0, -2)
        of_bias = rows.sum(0) if context.needs_input_grad[2] else None
        return _product(gradient, weight.T), rows.T @ x.flatten(0, -2), of_bias
