"""The errors that a user can fix. Each message names the cause and the fix."""


class FalccError(Exception):
    """Base of every error that falcc_db raises on purpose."""


class DataError(FalccError, ValueError):
    """The rows cannot be trained on or scored as they are."""


class OptionError(FalccError, ValueError):
    """An option is invalid, or cannot be met on these rows."""


class LimitError(FalccError, ValueError):
    """The job is past one of the stated limits."""


class ModelFileError(FalccError, ValueError):
    """A stored model is damaged, or in a newer format."""


class DatabaseError(FalccError):
    """The database cannot do what was asked, and was left as it was."""
