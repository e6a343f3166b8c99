"""A pretended GPU. Its tensors lie on the CPU and say that they are on CUDA, so the code takes its GPU branches.

It shows devices that mix, and each time that the host waits for the device. It cannot show kernels, streams or memory.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

CUDA = torch.device("cuda", 0)
_PROPERTIES = {"device": CUDA, "is_cuda": True, "is_cpu": False}
_READS = {"item", "tolist", "nonzero", "unique", "masked_select", "equal", "__bool__", "__int__", "__float__"}
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def on_gpu(value):
    return isinstance(value, Tensor) and hasattr(value.untyped_storage(), "pretends")


def _leaves(value):
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, list | tuple) else [value]


def _is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value.startswith(("cpu", "cuda")))


class PretendedGpu(TorchFunctionMode):
    reads = 0
    """How often the host has waited for a value."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        leaves = _leaves([*args, *kwargs.values()])
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        from_gpu = any(map(on_gpu, tensors))
        if name == "__get__" and from_gpu and function.__self__.__name__ in _PROPERTIES:
            return _PROPERTIES[function.__self__.__name__]
        if name in ("device", "_parse_to", "untyped_storage"):
            return function(*args, **kwargs)
        if name in ("numpy", "__array__") and from_gpu:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        # As on a real GPU, the host may give a scalar, or the index of a tensor that is on the device.
        is_indexing = name in ("__getitem__", "__setitem__")
        operands = [*args[:1], *filter(on_gpu, tensors), *args[2:]] if is_indexing else tensors
        on_host = [each for each in operands if isinstance(each, Tensor) and each.dim() and not on_gpu(each)]
        if from_gpu and on_host and name not in _MAY_MIX:
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
        devices = ["cpu"] if name == "cpu" else list(filter(_is_device, leaves))
        to_gpu = torch.device(devices[0]).type == "cuda" if devices else from_gpu
        is_masked = is_indexing and any(on_gpu(each) and each.dtype == torch.bool for each in _leaves(args[1]))
        self.reads += from_gpu and (name in _READS or is_masked or not to_gpu)
        if devices:
            args, kwargs = tree_map(lambda leaf: "cpu" if _is_device(leaf) else leaf, (args, kwargs))
        result = args[0] if name == "pin_memory" else function(*args, **kwargs)
        if name in ("to", "cpu") and to_gpu != from_gpu:
            result = result.clone()
        for each in _leaves(result) if to_gpu and name != "copy_" else ():
            if isinstance(each, Tensor):
                each.untyped_storage().pretends = True
        return result
