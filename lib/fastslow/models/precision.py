"""Linear layers at a chosen precision. Everything between them stays in float32."""

import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from fastslow.hardware import best_device


def _row_multiple(count: int) -> int:
    if count <= 16:
        return 2
    return 8 if count <= 256 else 32


class PackedLinear(nn.Module):
    """oneDNN's product on weights laid out once. On AMD processors it is over twice as fast as PyTorch's default."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), 256)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        # oneDNN keeps a compiled kernel for each row count, so few counts must occur or memory grows by gigabytes.
        # One row is never among them: its kernel rounds differently.
        rows = inputs.flatten(0, -2).to(self.dtype)
        count = len(rows)
        if spare := -count % _row_multiple(count):
            rows = nn.functional.pad(rows, (0, 0, 0, spare))
        products = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, "none", [], "")
        return products[:count].float().view(*inputs.shape[:-1], -1)


class CastLinear(nn.Module):
    """PyTorch's own product, for GPUs and for processors other than x86."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = layer.weight.detach().to(dtype)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs.to(self.weight.dtype), self.weight, self.bias).float()


class Int8Linear(nn.Module):
    """Each token has its own scale, so that no row depends on the others in its batch."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.integers, self.scales = self._quantise(layer.weight.detach().float())
        # Without these instructions PyTorch multiplies integers over ten times slower than the same values as floats.
        self.is_native = torch.cpu.get_capabilities().get("avx512_vnni", False)
        self.bias = 0.0 if layer.bias is None else layer.bias.detach().float()

    @staticmethod
    def _quantise(rows: Tensor) -> tuple[Tensor, Tensor]:
        scales = rows.abs().amax(-1, keepdim=True).clamp_min(1e-12) / 127
        return (rows / scales).round_().to(torch.int8), scales

    def forward(self, inputs: Tensor) -> Tensor:
        integers, scales = self._quantise(inputs.flatten(0, -2))
        if self.is_native:
            products = torch._int_mm(integers, self.integers.T).float()
        else:
            products = integers.float() @ self.integers.T.float()
        return products.mul_(scales).mul_(self.scales.T).add_(self.bias).unflatten(0, inputs.shape[:-1])


def product_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type to multiply in. Hardware without bfloat16 instructions is faster, and no less exact, in float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if precision == "bfloat16" and native else torch.float32


def really_used(precision: str, device: torch.device) -> str:
    """The precision that a device gives to a run that asks for `precision`."""
    return precision if precision == "int8" else str(product_dtype(precision, device)).removeprefix("torch.")


def autocast(device: torch.device | None = None) -> torch.autocast:
    """Train in bfloat16 where the hardware has it."""
    device = device or best_device()
    return torch.autocast(device.type, torch.bfloat16, enabled=product_dtype("bfloat16", device) == torch.bfloat16)


class Float32Products(TorchFunctionMode):
    """Multiplies bfloat16 matrices in float32 and rounds the result, as hardware with bfloat16 instructions does."""

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        if func in (Tensor.matmul, torch.addmm) and args[0].dtype == torch.bfloat16:
            return func(*(matrix.float() for matrix in args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


def quick_bfloat16(device: torch.device) -> AbstractContextManager:
    """For code that insists on bfloat16, as Muon does. PyTorch's own stand-in for it is over ten times slower."""
    return nullcontext() if product_dtype("bfloat16", device) == torch.bfloat16 else Float32Products()


def convert(model: nn.Module, precision: str, device: torch.device) -> None:
    """Replace every linear layer in place, one at a time, so that the model is never held twice."""
    if precision == "int8" and device.type != "cpu":
        raise ValueError('precision="int8" runs on the CPU only: pass device="cpu", or use "bfloat16".')
    dtype = product_dtype(precision, device)
    packable = device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    for name, child in list(model.named_children()):
        if not isinstance(child, nn.Linear):
            convert(child, precision, device)
        elif precision == "int8":
            setattr(model, name, Int8Linear(child))
        else:
            setattr(model, name, (PackedLinear if packable else CastLinear)(child, dtype))
    for tensor in [*model.parameters(recurse=False), *model.buffers(recurse=False)]:
        if tensor.is_floating_point():
            tensor.data = tensor.data.float()
