"""The package's exceptions."""


class Error(Exception):
    """jobmeter could not do what was asked. The message is usually the program's own."""


class UsageError(Error, ValueError):
    """The program refused a setting or its value."""
