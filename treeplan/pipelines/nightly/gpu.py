"""Whether torch can use the GPU that Ray gave this process."""

import re
from pathlib import Path

_DRIVER = Path("/proc/driver/nvidia/version")


def gpu_fault() -> str | None:
    """Why it cannot. Runs a kernel, since `torch.cuda.is_available` also accepts a GPU that the build has none for."""
    import torch

    try:
        torch.ones(1, device="cuda").item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        reason = str(error).strip().partition("\n")[0]
        version = re.search(r"\d+(\.\d+)+", _DRIVER.read_text()) if _DRIVER.exists() else None
        driver = f"the NVIDIA driver {version[0]}" if version else "no NVIDIA driver"
        build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
        if "out of memory" not in reason:  # Other work may be filling it for a moment.
            return f"The node has {driver}, and torch {torch.__version__} is built {build}. It says: {reason}"
    return None
