"""The exceptions. Every fault in a user's input raises one of these."""


class TreeRulesError(Exception):
    """Base of every treerules error. Its subclasses are also ValueError or TypeError."""


class DataError(TreeRulesError, ValueError):
    """A table, target or weight cannot be used as it is."""


class OptionError(TreeRulesError, ValueError):
    """An argument has a value that is not allowed."""


class WrongTypeError(TreeRulesError, TypeError):
    """An argument is the wrong kind of object."""


class InvalidTreeError(TreeRulesError, ValueError):
    """Hand-made nodes, a saved file or an estimator do not describe a valid tree."""


class ExportError(TreeRulesError, ValueError):
    """A tree cannot be written or drawn in the form that was asked for."""


class MissingExtraError(TreeRulesError, ValueError, ImportError):
    """An optional dependency is not installed."""


class ColumnError(DataError):
    """A fault in one column. The message lacks its subject, which the caller knows and adds.

    `n_keys` counts the distinct values, if they are of a type that is usual for an identifier.
    """

    def __init__(self, message: str, n_keys: int = 0) -> None:
        super().__init__(message)
        self.n_keys = n_keys


def missing_extra(extra: str, need: str) -> MissingExtraError:
    """The error that tells a user how to install `extra`."""
    how = f'run pip install ".[{extra}]" (the requirement is treerules[{extra}])'
    where = "in the treerules folder"
    return MissingExtraError(f"{need}. Install the `{extra}` extra: {where}, {how}.")
