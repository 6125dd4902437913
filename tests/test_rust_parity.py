"""The crate alone gives the fits of the Python package."""

import json
import subprocess
from pathlib import Path

import pytest

import bgms
from tests.systems import WINE

SURVEY = bgms.datasets.anes96().head(300)
MEASURES = SURVEY[["age", "income"]].assign(lean=SURVEY.selfLR + SURVEY.PID / 8)


@pytest.mark.skipif(WINE, reason="there is no cargo.exe under Wine")
@pytest.mark.parametrize("table", [SURVEY.iloc[:, :7], MEASURES, SURVEY], ids=lambda t: t.shape[1])
def test_rust_and_python_give_the_same_draws_for_the_same_seed(table, tmp_path):
    table = table.assign(**{table.columns[1]: table.iloc[:, 1].mask(table.index % 50 == 0)})
    table.to_csv(tmp_path / "table.csv", index=False)
    command = ["cargo", "run", "--quiet", "--example", "fit_csv", "--", tmp_path / "table.csv", "5"]
    output = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True)
    rust = json.loads(output.stdout)

    python = bgms.bgm(table, seed=5, display_progress=False).edges(scale="weight")
    assert [[edge["a"], edge["b"]] for edge in rust] == python[["a", "b"]].to_numpy().tolist()
    for column in ("mean", "sd", "lower", "upper"):
        assert [edge["weight"][column] for edge in rust] == python[column].tolist()
    assert [edge["inclusion"]["log_bf"] for edge in rust] == python["log_bf"].tolist()
