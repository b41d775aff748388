"""One module a command, each with `configure(parser)` and `run(args)`."""


class BadInput(Exception):
    """The command cannot start. The message names the cause, and the exit status is 2."""
