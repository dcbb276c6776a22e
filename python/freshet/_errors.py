"""The package's exceptions. A wrong argument is a plain TypeError, ValueError or OverflowError."""


class Error(RuntimeError):
    """A call, a transfer or a device has failed."""

    def __str__(self) -> str:
        # The runtime gives its one cure that needs a name as C++ spells it.
        return super().__str__().replace("freshet::resampled(", "freshet.resampled(")


class CompileError(Error):
    """A kernel has a mistake, or uses Python that cannot be translated."""


class FileError(Error, OSError):
    """A file cannot be loaded or saved."""


class CompileWarning(UserWarning):
    """A kernel compiles, but looks wrong."""
