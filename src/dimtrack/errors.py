"""The exception that separates invalid input from bugs."""


class InputError(ValueError):
    """An invalid file, argument or config, raised deliberately with a message that names the cause.

    Commands print it as one line and exit with code 2, and a benchmark counts it as a rejected
    clip. Any other `ValueError` is a bug, and keeps its traceback.
    """
