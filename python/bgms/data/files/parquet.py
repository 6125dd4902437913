"""Parquet files."""

import json
from contextlib import suppress
from pathlib import Path

import pandas as pd

from bgms.data.files.expansion import ARRAY_CELL_BYTES, allowance, require_room, too_large
from bgms.data.files.refusals import unreadable
from bgms.data.frames import as_series
from bgms.data.labels import has_long_numbers
from bgms.errors import DataError


def read_parquet(file: Path) -> pd.DataFrame:
    """The table, with the categoricals and the row names that the file records."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise DataError(
            f"{file.name} can be read once pyarrow is there: pip install 'bgms-rs[parquet]'."
        ) from None
    try:
        metadata = pyarrow.parquet.read_metadata(file)
        require_room(file, metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = (group.column(j) for group in groups for j in range(group.num_columns))
        # A cell may be a long text, or a list of many values.
        sizes = (max(c.total_uncompressed_size, ARRAY_CELL_BYTES * c.num_values) for c in chunks)
        if sum(sizes) > allowance(file):
            raise too_large(file)
        table = pyarrow.parquet.read_table(file)
        # Python's dates end with the year 9999, and those of pandas do not.
        frame: pd.DataFrame = table.to_pandas(date_as_object=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise unreadable(file, "Parquet", error) from None
    # pandas keeps what a file declared about its columns here, and older pyarrow passes it over.
    with suppress(TypeError, ValueError):
        recorded = (table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}")
        frame.attrs = frame.attrs or json.loads(recorded)
    # Integers with nulls among them have become floats, which round the long ones.
    for name, column in frame.select_dtypes("float").items():
        if has_long_numbers(column):
            frame[name] = as_series(table[str(name)]).set_axis(frame.index)
    return frame.rename(columns=str)
