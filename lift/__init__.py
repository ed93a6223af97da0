"""Take the subject out of a photo, on your own device."""

from lift.errors import LiftError, NoSubjectError
from lift.lifter import Lifter, lift
from lift.result import Instance, Result
from lift.style import Style
from lift.tracking import Frame

__all__ = ["Frame", "Instance", "LiftError", "Lifter", "NoSubjectError", "Result", "Style", "lift"]
