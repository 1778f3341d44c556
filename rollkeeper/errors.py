"""The error that the CLI prints without a traceback."""

# Any other error is 1.
EXIT_USAGE = 2
EXIT_ROLLOUT_FAILED = 3
EXIT_TIMED_OUT = 4

STOPPED_BY_STRICT = "stopped at the warnings above; fix them, or drop --strict"


class UserError(Exception):
    """A failure that a person can act on. The message names the object, the cause and the fix."""

    def __init__(self, message: str, *, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code
