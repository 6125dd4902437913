"""The columns that Qualtrics adds to every export, and that are no answers."""

import re
from collections.abc import Iterable

from bgms.data.variables import Name

# Each by its name and by its label, in lower case and without spaces or punctuation.
_BOOKKEEPING = (
    {"startdate", "enddate", "recordeddate", "durationinseconds", "progress", "finished"}
    | {"status", "responsetype", "responseid", "responseset", "distributionchannel"}
    | {"recipientlastname", "recipientfirstname", "recipientemail", "userlanguage"}
    | {"externalreference", "externaldatareference", "ipaddress"}
    | {"locationlatitude", "locationlongitude", "locationaccuracy"}
)
_UNMISTAKABLE = {"recordeddate", "durationinseconds", "responseid", "distributionchannel"}


def bookkeeping(names: Iterable[Name]) -> list[Name]:
    """The bookkeeping columns, if these are the columns of an export."""
    keys = {name: re.sub(r"[\W_]", "", str(name).casefold()) for name in names}
    found = [name for name, key in keys.items() if key in _BOOKKEEPING]
    return found if len(found) > 2 and _UNMISTAKABLE.intersection(keys.values()) else []
