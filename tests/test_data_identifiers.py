"""Identifiers with more digits than a float holds stay distinct."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bgms
from bgms.compare.grouping import read_grouping
from bgms.data import code_table

FIRST = 202601011200000001


def survey(rows, who):
    answers = np.random.default_rng(0).integers(0, 4, (rows, 2))
    return pd.DataFrame(answers, columns=["a", "b"]).assign(who=pd.Series(who, dtype=object))


def as_text(table):
    return table.assign(who=table["who"].map(str, na_action="ignore"))


WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.assign(
        who=table["who"].map("{}.0".format, na_action="ignore")
    ).to_csv(path, sep="\t", index=False),
    "xlsx": lambda table, path: as_text(table).to_excel(path, index=False),
    "parquet": lambda table, path: pl.DataFrame(table.to_dict("list")).write_parquet(path),
}


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("rows", [40, 300])
@pytest.mark.parametrize("head", [[], [None], [7] * 30, [*range(150)]])
def test_files_keep_every_digit(tmp_path, extension, rows, head):
    who = [*head, *range(FIRST, FIRST + rows)]
    WRITERS[extension](survey(len(who), who), path := tmp_path / f"survey.{extension}")
    read = bgms.read_table(path)["who"].tolist()
    assert [None if pd.isna(cell) else cell for cell in read] == who


STORAGE = {
    "integers": lambda table: table.astype("int64"),
    "objects": lambda table: table.assign(who=table["who"] + 10**24),
    "text": as_text,
    "polars": lambda table: pl.DataFrame(table.to_dict("list")),
}


@pytest.mark.parametrize("stored", STORAGE.values(), ids=STORAGE)
def test_they_are_distinct_clusters_groups_and_levels(stored):
    numbers = np.arange(240) % 12
    table = stored(survey(240, (FIRST + numbers).tolist()))
    assert code_table(table, cluster="who").design.clusters.tolist() == numbers.tolist()
    design = code_table(table, covariates="who", variable_type={"who": "unordered"}).design
    assert design.values.ravel().tolist() == numbers.tolist()
    grouping = read_grouping(table, "who", levels=None, missing_values=None)
    assert grouping.membership.tolist() == numbers.tolist()
    with pytest.raises(bgms.DataError, match="'who'"):
        code_table(stored(survey(240, [*range(FIRST, FIRST + 240)])))
