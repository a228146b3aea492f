"""What bss raises and warns about."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class SeparationWarning(UserWarning):
    """A result was produced, but part of it is not what was asked for or cannot be trusted."""
