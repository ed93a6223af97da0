"""Take the subject out of a photo, on your own device."""

from lift.errors import LiftError, NoSubjectError
from lift.lifter import Lifter, lift
from lift.result import Result

__all__ = ["LiftError", "Lifter", "NoSubjectError", "Result", "lift"]
