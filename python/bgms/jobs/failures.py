"""What a front says of a job's errors and warnings."""

from bgms import _core
from bgms.errors import DataError
from bgms.messages import Message, Option

# These are about the data, the options or the machine. Any other error is a fault in bgms.
EXPECTED_ERRORS = (OSError, ValueError, RuntimeError, MemoryError)


def message_of(error: Exception | str) -> str:
    """What an error or a warning says, with its options still marked, for a front to spell."""
    if isinstance(error, _core.OptionError):
        return Message(Option(error.option), " ", error.problem)
    if isinstance(error, DataError):
        parts = [part for problem in error.problems for part in ("\n\n", problem)]
        return Message(*parts[1:])
    if isinstance(error, OSError) and error.filename:
        return Message(f"{error.filename}: ", error.strerror or "", ".")
    if isinstance(error, Exception) and error.args and isinstance(error.args[0], Message):
        return error.args[0]
    return str(error)
