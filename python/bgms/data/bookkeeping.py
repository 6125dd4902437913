"""The columns that Qualtrics and REDCap add to every export, and that could pass for answers."""

import re

from bgms.data.frames import Frame
from bgms.data.labels import as_level
from bgms.data.variables import Name

# Each by its name and by its label, in lower case and without spaces or punctuation.
_QUALTRICS = (
    {"startdate", "enddate", "recordeddate", "durationinseconds", "progress", "finished"}
    | {"status", "responsetype", "responseid", "responseset", "distributionchannel"}
    | {"recipientlastname", "recipientfirstname", "recipientemail", "userlanguage"}
    | {"externalreference", "externaldatareference", "ipaddress"}
    | {"locationlatitude", "locationlongitude", "locationaccuracy"}
)
_UNMISTAKABLE = {"recordeddate", "durationinseconds", "responseid", "distributionchannel"}

_FORM_STATUS = re.compile(r"[a-z0-9_]+_complete|Complete\?\W*\d*")
_STATUSES = {0, 1, 2, "Incomplete", "Unverified", "Complete"}


def bookkeeping(frame: Frame) -> list[Name]:
    """The bookkeeping columns, if the table is an export."""
    keys = {name: re.sub(r"[\W_]", "", str(name).casefold()) for name in frame.names}
    qualtrics = [name for name, key in keys.items() if key in _QUALTRICS]
    if len(qualtrics) > 2 and _UNMISTAKABLE.intersection(keys.values()):
        return qualtrics
    return [name for name in keys if _is_form_status(frame, name)]


def _is_form_status(frame: Frame, name: Name) -> bool:
    """REDCap ends each form with its status. A yes or no coded 0 and 1, or 1 and 2, is none."""
    if not _FORM_STATUS.fullmatch(str(name)) or name not in frame.positions:
        return False
    values = set(map(as_level, frame.series(name).dropna().drop_duplicates()))
    return values <= _STATUSES and values not in ({0, 1}, {1, 2})
