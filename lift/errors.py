"""The exceptions that lift raises on purpose."""


class LiftError(Exception):
    """Input, output, a model or a device cannot be used. The message is one line that names the cause."""


class NoSubjectError(LiftError):
    """There is nothing to write."""


class TooLargeError(LiftError):
    """A picture has more pixels than the limit."""


class DeviceError(LiftError):
    """A device cannot run the model here."""
