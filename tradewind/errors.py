"""Errors whose message is written for the user."""


class TradewindError(Exception):
    """Something that the user can put right; the message says how."""


class InputError(TradewindError, ValueError):
    """A file, a request or a setting cannot be used as it is."""


class StoreError(TradewindError):
    """The data folder cannot be read or written."""


class FolderInUseError(StoreError):
    """Another process is writing to the data folder."""


class UnavailableError(TradewindError):
    """The answer needs a part of the deployment that is starting or down; try again soon."""
