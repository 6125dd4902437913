"""From a user's table to coded observations, and back."""

from bgms.data.convert import decode, encode
from bgms.data.files import read_table
from bgms.data.table import code_table
from bgms.data.variables import CodedTable, Design, Entry, Kind, Level, Name, Strata, Variable

__all__ = [
    "CodedTable",
    "Design",
    "Entry",
    "Kind",
    "Level",
    "Name",
    "Strata",
    "Variable",
    "code_table",
    "decode",
    "encode",
    "read_table",
]
