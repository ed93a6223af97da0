"""Checkpoints: one network's weights as fp16 safetensors, with its kind and a format version."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from lift import LiftError
from models.network import LiftNetwork
from models.touch_network import TouchNetwork

FORMAT_VERSION = "1"
SHIPPED = Path(__file__).parent / "weights"
Network = TypeVar("Network", bound=nn.Module)


def save_checkpoint(network: nn.Module, path: Path) -> None:
    # Batch-norm variances stay in fp32: they range beyond what fp16 holds.
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() and "running_" not in name else tensor).contiguous().cpu()
        for name, tensor in network.state_dict().items()
    }
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"format_version": FORMAT_VERSION, "network": type(network).__name__})
    partial.replace(path)


def load_checkpoint(network: Network, path: Path) -> Network:
    """Fill `network` from `path`, and return it ready for inference."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise LiftError(f"{path}: not a readable checkpoint ({error})") from error
    expected = {"format_version": FORMAT_VERSION, "network": type(network).__name__}
    if metadata != expected:
        raise LiftError(f"{path}: expected a checkpoint marked {expected}, found {metadata}")
    network.load_state_dict(tensors)
    return network.eval()


def load_pair(path: Path | None) -> tuple[LiftNetwork, TouchNetwork]:
    """A matting network (by default the shipped one), and the touch network that lies beside it."""
    path = path or SHIPPED / "lift.safetensors"
    return load_checkpoint(LiftNetwork(), path), load_checkpoint(TouchNetwork(), path.with_name("touch.safetensors"))
