"""Checkpoints: one network's weights as fp16 safetensors, with its kind and a format version."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from lift import LiftError
from lift.io.files import atomic_file
from models.networks.correct import CorrectionNetwork
from models.networks.edges import EdgeNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import Confidence, LiftNetwork
from models.networks.touch import TouchNetwork
from models.networks.zoom import ZoomNetwork

FORMAT_VERSIONS = ("1", "2", "3")
SHIPPED = Path(__file__).parent / "weights"
# A set of networks is a folder of these files.
FILE_NAMES: dict[type[nn.Module], str] = {
    LiftNetwork: "lift.safetensors",
    EdgeNetwork: "edges.safetensors",
    TouchNetwork: "touch.safetensors",
    ZoomNetwork: "zoom.safetensors",
    CorrectionNetwork: "correct.safetensors",
    KindNetwork: "kinds.safetensors",
}
Network = TypeVar("Network", bound=nn.Module)


def save_checkpoint(network: nn.Module, path: Path) -> None:
    # Batch-norm variances stay in fp32: they range beyond what fp16 holds.
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() and "running_" not in name else tensor).contiguous().cpu()
        for name, tensor in network.state_dict().items()
    }
    with atomic_file(path, overwrite=True) as file:
        file.write(save(tensors, {"format_version": FORMAT_VERSIONS[-1], "network": type(network).__name__}))


def migrated(tensors: dict[str, Tensor], kind: str, version: str) -> dict[str, Tensor]:
    """Versions 2 and 3 added branches, and when fresh they change nothing."""
    if (kind, version) == ("EdgeNetwork", "1"):
        return tensors | EdgeNetwork().deep.state_dict(prefix="deep.")
    if (kind, version) == ("LiftNetwork", "1"):
        return tensors | Confidence(1).subject.state_dict(prefix="confidence.subject.")
    if (kind, version) == ("ZoomNetwork", "2"):
        return tensors | ZoomNetwork().blocks.state_dict(prefix="blocks.")
    return tensors


def set_at(path: Path) -> dict[str, Path]:
    """The checkpoints in a folder, or a matting checkpoint and those beside it, by their usual names."""
    folder = path if path.is_dir() else path.parent
    found = {name: folder / name for name in FILE_NAMES.values() if (folder / name).exists()}
    found |= {} if path.is_dir() else {FILE_NAMES[LiftNetwork]: path}
    if not (found and path.exists()):
        raise LiftError(f"{path}: not a checkpoint, or a folder of them")
    return found


def load_checkpoint(network: Network, path: Path) -> Network:
    """Fill `network` from `path`, a file or a set's folder, and return it ready for inference."""
    path = path / FILE_NAMES[type(network)] if Path(path).is_dir() else path
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise LiftError(f"{path}: not a readable checkpoint ({error})") from error
    kind, version = type(network).__name__, metadata.get("format_version", "")
    if metadata.get("network") != kind or version not in FORMAT_VERSIONS:
        raise LiftError(f"{path}: expected a {kind} of format {' or '.join(FORMAT_VERSIONS)}, found {metadata}")
    network.load_state_dict(migrated(tensors, kind, version))
    return network.eval()
