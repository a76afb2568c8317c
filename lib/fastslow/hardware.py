"""The processor and the accelerator, as a record names them. Torch is imported only for the latter."""

import os
import platform
import re
from pathlib import Path

lazy import torch


def cores() -> int:
    """How many cores this process may use, which in a container or a cluster job is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def processor() -> str:
    """The processor's name, and how many of its cores we have."""
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{name[1] if name else platform.machine()}, {cores()} cores"


def best_device() -> torch.device:
    """The GPU if there is one, or else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_name(device: torch.device | None = None) -> str:
    """The name of a device, by default the best one."""
    device = device or best_device()
    return torch.cuda.get_device_name(device) if device.type == "cuda" else str(device.type)
