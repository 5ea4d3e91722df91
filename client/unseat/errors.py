"""What the client raises. Each message names the cause, and a command prints it as it is."""


class UnseatError(Exception):
    """The base of all the others. `fields` has the server's own answer, where it refused."""

    def __init__(self, message: str, fields: object = None) -> None:
        super().__init__(message)
        self.fields = fields


class Unreachable(UnseatError):
    """No installation was found, or what is at its address did not answer as one."""


class NotAllowed(UnseatError):
    """The token is wrong, or may not do this."""


class NotFound(UnseatError):
    """The installation has no such thing."""


class BadInput(UnseatError, ValueError):
    """An argument or a file was refused, here or by the server."""


class Conflict(UnseatError):
    """The state of something in the installation forbids this."""


class Stopped(UnseatError):
    """The work was paused, as by a bad key or the spend cap, or cancelled."""


class TimedOut(UnseatError, TimeoutError):
    """The time to wait is up. The work goes on."""
