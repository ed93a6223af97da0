"""Take the subject out of a photo, on your own device."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from lift.errors import LiftError, LiftWarning, NoSubjectError

# ONNX Runtime reports to Microsoft, and stores a device ID, unless it finds this set when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
__all__ = ["Frame", "Instance", "LiftError", "LiftWarning", "Lifter", "NoSubjectError", "Result", "Style", "lift"]

if TYPE_CHECKING:
    from lift.lifter import Lifter, lift
    from lift.render.style import Style
    from lift.results import Frame, Instance, Result
else:
    _HOMES = {
        "Frame": "results",
        "Instance": "results",
        "Lifter": "lifter",
        "Result": "results",
        "Style": "render.style",
        "lift": "lifter",
    }

    def __getattr__(name: str) -> object:
        """Imported on first use, so that the command can set NumPy up before it loads."""
        if name not in _HOMES:
            raise AttributeError(f"module 'lift' has no attribute {name!r}")
        return getattr(import_module(f"lift.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
