"""Diaries and panels as users have them must give the study that their prompt numbers give."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import bgms
from bgms.cli import main
from bgms.data import code_table
from bgms.errors import DataError, DataWarning
from bgms.temporal.data import code_study

ITEMS = ["calm", "sad", "tense"]
KEYS = {"person": "id", "day": "day", "time": "beep"}
OFTEN = ["never", "rarely", "sometimes", "often", "always"]


def simulated(people, days, beeps, missed=0.2):
    """Five-point items that are related, last over time and differ between people."""
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(people, days * beeps, 3)) + rng.normal(size=(people, days * beeps, 1))
    for step in range(1, days * beeps):
        noise[:, step] += 0.4 * noise[:, step - 1]
    values = np.digitize(
        0.6 * noise + 0.7 * rng.normal(size=(people, 1, 3)), [-1.3, -0.4, 0.4, 1.3]
    )
    table = pd.DataFrame(
        np.indices((people, days, beeps)).reshape(3, -1).T + 1, columns=[*KEYS.values()]
    )
    table[ITEMS] = values.reshape(-1, 3) + 1
    return table[rng.random(len(table)) >= missed].reset_index(drop=True)


DIARY = simulated(12, 14, 5)
PANEL = simulated(150, 1, 3, 0.1).drop(columns="day").rename(columns={"beep": "wave"})
# From 11:45 to 23:45 and up to 40 minutes late, across the start of summer time in Europe.
STAMPS = pd.Timestamp("2024-03-24 08:45") + pd.to_timedelta(
    (DIARY.day * 24 + DIARY.beep * 3) * 60 + np.random.default_rng(2).integers(0, 40, len(DIARY)),
    "min",
)
ZONED = STAMPS.dt.tz_localize("Europe/Amsterdam")


def assert_same(study, expected):
    assert study.table.variables == expected.table.variables
    np.testing.assert_array_equal(study.table.values, expected.table.values)
    np.testing.assert_array_equal(study.table.design.values, expected.table.design.values)
    assert study.occasions.for_core() == expected.occasions.for_core()


def wide(pattern, labels=(1, 2, 3), panel=PANEL):
    table = panel.pivot(index="id", columns="wave", values=ITEMS)
    names = [pattern.format(item, labels[wave - 1]) for item, wave in table.columns]
    return table.set_axis(names, axis="columns").reset_index()


@pytest.fixture(scope="module")
def diary():
    return code_study(DIARY, **KEYS)


@pytest.fixture(scope="module")
def panel():
    return code_study(PANEL, person="id", time="wave")


def test_a_study_has_the_rows_and_their_keys(diary):
    assert diary.table.names == ITEMS
    np.testing.assert_array_equal(diary.table.values, DIARY[ITEMS] - 1)
    found = {"person": DIARY.id - 1, "day": DIARY.day, "step": DIARY.beep}
    assert diary.occasions.for_core() == {name: list(values) for name, values in found.items()}
    assert diary.occasions.people == tuple(range(1, 13))
    assert diary.table.design.clusters is None


def test_rows_come_in_any_order_and_any_table(diary):
    shuffled = DIARY.sample(frac=1, random_state=0)
    study = code_study(shuffled, **KEYS, columns=["*"])
    assert_same(study, diary)
    assert study.table.row_labels.equals(DIARY.index)
    assert_same(code_study(pl.DataFrame(shuffled.to_dict("list")), **KEYS), diary)
    assert_same(code_study(shuffled.set_index(["id", "day", "beep"]), **KEYS), diary)


TIMESTAMPS = {
    "naive": STAMPS,
    "zone": ZONED,
    "UTC": ZONED.dt.tz_convert("UTC"),
    "offsets": ZONED.map(pd.Timestamp.isoformat),
    "Z": ZONED.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "zone names": ZONED.dt.strftime("%Y-%m-%d %H:%M:%S %Z"),
    "objects": pd.Series([stamp.to_pydatetime() for stamp in ZONED], dtype=object),
    "day first": STAMPS.dt.strftime("%d/%m/%Y %H:%M"),
    "month first": STAMPS.dt.strftime("%m/%d/%y %I:%M %p"),
    "dots": STAMPS.dt.strftime("%d.%m.%Y, %H:%M"),
    "month names": STAMPS.dt.strftime("%d-%b-%Y %H:%M:%S"),
    "seconds": ZONED.map(pd.Timestamp.timestamp),
    "milliseconds": (1000 * ZONED.map(pd.Timestamp.timestamp)).astype("int64"),
    "nanoseconds": ZONED.map(lambda stamp: stamp.value),
    "spreadsheet": (STAMPS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
    "hours": (STAMPS - STAMPS.groupby(DIARY.id).transform("min")) / pd.Timedelta(hours=1),
    "duration": STAMPS - STAMPS.min(),
}


@pytest.mark.parametrize("form", TIMESTAMPS)
def test_timestamps_give_the_days_and_prompts(form, diary):
    data = DIARY[["id", *ITEMS]].assign(at=TIMESTAMPS[form]).sample(frac=1, random_state=0)
    study = code_study(data, person="id", time="at")
    assert_same(study, diary)
    assert "5 prompts a day" in study.occasions.reading


DATES = pd.Timestamp("2024-03-24") + pd.to_timedelta(DIARY.day, "D")
PARTS = ["morning", "noon", "afternoon", "evening", "night"]
NAMED = DIARY.beep.map(dict(enumerate(PARTS, 1)))
DAYS_AND_TIMES = {
    "dates": (DATES.dt.date, DIARY.beep),
    "digits": (DATES.dt.strftime("%Y%m%d").astype(int), DIARY.beep),
    "numbered labels": ("Day " + DIARY.day.astype(str), "T" + DIARY.beep.astype(str)),
    "ordered labels": (DIARY.day, pd.Categorical(NAMED, PARTS, ordered=True)),
    "running number": (DIARY.day, 5 * DIARY.day + DIARY.beep - 5),
    "hours": (DIARY.day, 6 + 3 * DIARY.beep),
    "uneven hours": (DIARY.day, np.take([8, 9, 13, 17, 22], DIARY.beep - 1)),
    "day and clock": (DIARY.day, STAMPS.dt.strftime("%H:%M")),
    "date and clock": (STAMPS.dt.normalize(), STAMPS.dt.time),
    "clock as timestamp": (DIARY.day, pd.to_datetime(STAMPS.dt.strftime("%H:%M"), format="%H:%M")),
    "date and timestamp": (STAMPS.dt.date, STAMPS),
}


@pytest.mark.parametrize("form", DAYS_AND_TIMES)
def test_days_and_times_come_in_many_forms(form, diary):
    day, time = DAYS_AND_TIMES[form]
    assert_same(code_study(DIARY.assign(day=day, beep=time), **KEYS), diary)


def test_days_of_the_month_give_way_to_the_timestamps(diary):
    with pytest.warns(DataWarning, match="only the timestamps are used"):
        assert_same(code_study(DIARY.assign(day=STAMPS.dt.day, beep=STAMPS), **KEYS), diary)


def test_prompts_with_names_need_their_order(diary, tmp_path):
    data = DIARY.assign(beep=NAMED)
    with pytest.raises(DataError, match=r"(?s)'beep' has 5 labels in no known order.*levels="):
        code_study(data, **KEYS)
    assert_same(code_study(data, **KEYS, levels={"beep": PARTS}), diary)
    labels = {"beep": dict(enumerate(PARTS, 1))}
    pyreadstat.write_sav(DIARY, tmp_path / "a.sav", variable_value_labels=labels)
    assert_same(code_study(bgms.read_table(tmp_path / "a.sav"), **KEYS), diary)


def test_a_daily_diary_has_a_step_a_day():
    is_last = DIARY.beep == 5
    data = DIARY[is_last].assign(at=STAMPS, date=DATES)
    expected = data.day - data.groupby("id").day.transform("min")
    for keys in ({"day": "day"}, {"day": "date"}, {"time": "at"}, {"day": "day", "time": "at"}):
        occasions = code_study(data, person="id", columns=ITEMS, **keys).occasions
        step = pd.Series(occasions.step, data.index)
        assert occasions.day is None
        assert (step - step.groupby(data.id).transform("min")).equals(expected)


@pytest.mark.filterwarnings("ignore::bgms.errors.CategoryWarning")
def test_one_person_needs_no_column():
    own = DIARY[DIARY.id == 3]
    study = code_study(own.drop(columns="id"), day="day", time="beep")
    assert_same(study, code_study(own, **KEYS))
    assert not study.occasions.person.any()


def test_waves_are_successive_however_they_are_named(panel):
    months = PANEL.wave.map({1: 202311, 2: 202312, 3: 202401})
    fieldwork = pd.Timestamp("2010-01-01") + pd.to_timedelta(
        730 * PANEL.wave + PANEL.index % 90, "D"
    )
    for wave in (2004 + 2 * PANEL.wave, "wave " + PANEL.wave.astype(str), months, fieldwork):
        assert_same(code_study(PANEL.assign(wave=wave), person="id", time="wave"), panel)
    uneven = PANEL.assign(wave=PANEL.wave.map({1: 0, 2: 3, 3: 12}))
    with pytest.warns(DataWarning, match="uneven intervals"):
        assert_same(code_study(uneven, person="id", time="wave"), panel)


def test_missing_cells_stay_and_empty_rows_are_missed_prompts():
    data = DIARY.assign(sad=DIARY.sad.mask(DIARY.index % 7 == 0, 9))
    empty = data.iloc[:3].assign(calm=9, sad=np.nan, tense=9, beep=[1, np.nan, 6])
    study = code_study(pd.concat([empty, data]), **KEYS, missing_values=[9])
    assert np.isnan(study.table.values).sum(axis=0).tolist() == [0, (data.sad == 9).sum(), 0]
    assert (study.unanswered, study.unplaced) == (3, 0)
    assert 9 in study.occasions.people


def test_rows_that_cannot_be_placed_are_counted():
    data = DIARY.assign(
        id=DIARY.id.mask(DIARY.index == 5), beep=DIARY.beep.mask(DIARY.index == 9, -99)
    )
    with pytest.warns(DataWarning, match="2 of the .* no value in 'id', 'beep'"):
        study = code_study(data, **KEYS, missing_values=[-99])
    assert_same(study, code_study(DIARY.drop(index=[5, 9]), **KEYS))
    assert study.unplaced == 2


def test_a_covariate_of_a_person_is_filled_in_and_one_of_a_prompt_is_not():
    full = DIARY.assign(arm=np.where(DIARY.id % 2, "a", "b"), alone=DIARY.index % 3 == 0)
    full["at"] = STAMPS
    typed = full.assign(arm=full.arm.mask(full.id.duplicated()), alone=full.alone.astype(float))
    typed.loc[[0, 20], "alone"] = np.nan
    options = {"covariates": ["arm", "alone"], "columns": ITEMS}
    with pytest.warns(DataWarning, match="2 of the .* lack a covariate"):
        study = code_study(typed[::-1], person="id", time="at", **options)
    assert_same(study, code_study(full.drop(index=[0, 20]), **KEYS, **options))
    assert study.table.row_labels.equals(full.index.drop([0, 20]))


@pytest.mark.parametrize("keys", [KEYS, {"person": "id", "time": "at"}])
def test_a_covariate_that_is_asked_once_a_day_describes_that_day(keys):
    full = DIARY.assign(sleep=(DIARY.id + DIARY.day**2) % 7, at=STAMPS)
    mornings = full.assign(sleep=full.sleep.mask(full.duplicated(["id", "day"])))
    options = {"covariates": ["sleep"], "columns": ITEMS}
    assert_same(code_study(mornings[::-1], **keys, **options), code_study(full, **KEYS, **options))


def test_a_covariate_cannot_single_out_a_person():
    data = DIARY.assign(site=np.select([DIARY.id == 1, DIARY.id < 7], ["x", "y"], "z"))
    with pytest.warns(DataWarning, match="would give their answers away"):
        study = code_study(data, **KEYS, covariates=["site"])
    assert study.occasions.people == tuple(range(2, 13))
    assert study.occasions.person.min() == 0


def test_a_person_who_is_constant_stays_and_like_rows_are_no_copies():
    data = DIARY.copy()
    data.loc[data.id <= 4, ITEMS] = 1
    assert len(code_study(data, **KEYS).table.values) == len(data)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.concat([DIARY, DIARY[:2]]), {}, "'beep' repeats: 2 of the .* one row for each person"),
        (DIARY, {"person": None}, 'say so with person="id"'),
        (DIARY, {"day": None}, 'say so with day="day"'),
        (DIARY, {"time": None}, 'say so with time="beep"'),
        (DIARY, {"time": None, "day": None}, 'suggest person="id", day="day", time="beep"'),
        (DIARY, {"time": "bep"}, "Did you mean 'beep'"),
        (DIARY, {"time": "day"}, "both name 'day'"),
        (DIARY, {"covariates": "day"}, "holds the days"),
        (
            DIARY.assign(age=DIARY.id + 20),
            {},
            "(?s)'age' never varies within a person.*covariates=",
        ),
        (DIARY.assign(sleep=(DIARY.id + DIARY.day) % 5), {}, "'sleep' never varies within a day"),
        (
            DIARY.assign(sleep=DIARY.calm.where(DIARY.beep == 1)),
            {},
            "(?s)'sleep' is answered only once a day.*covariates=",
        ),
        (
            DIARY.assign(at=STAMPS + pd.to_timedelta(DIARY.id, "s")),
            {"person": None, "day": None, "time": "at", "columns": ITEMS},
            'several people.* person="id"',
        ),
        (DIARY.assign(beep=STAMPS.dt.time), {"day": None}, "times of day, but no dates"),
        (DIARY.assign(ok=1), {}, "'ok' is constant"),
        (DIARY.assign(hours=24 * DIARY.day + DIARY.beep), {}, "'hours' only rises with the time"),
        (DIARY.assign(hour=3 * DIARY.beep), {}, "'hour' only rises within each day"),
        (DIARY.assign(day=DIARY.day / 4), {}, "neither dates nor whole numbers"),
        (DIARY.assign(beep=DIARY.beep.astype(object).mask(DIARY.index == 4, "3?")), {}, "in row 4"),
        (DIARY.assign(id=DIARY.id.mask(DIARY.id.duplicated())), {}, "Every row needs its person"),
        (
            DIARY.assign(
                day=(DIARY.day % 9 + 1)
                .map("0{0}/0{0}/2024".format)
                .replace("01/01/2024", "01/02/2024")
            ),
            {},
            "day or the month",
        ),
        (
            DIARY.assign(day=DATES.astype(str).mask(DIARY.index == 7, "2024-02-31")),
            {},
            "no time: '2024-02-31' in row 7",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(data, options, message):
    with pytest.raises(DataError, match=message):
        code_study(data, **KEYS | options)


def test_a_running_number_without_its_day_gives_a_warning():
    data = DIARY.assign(beep=5 * DIARY.day + DIARY.beep)
    with pytest.warns(DataWarning, match='lags cross them.* day="day"'):
        code_study(data, person="id", time="beep", columns=ITEMS)


def test_two_answers_to_a_daily_prompt_are_refused():
    data = DIARY[["id", *ITEMS]].assign(at=STAMPS)[DIARY.beep == 2]
    again = data[:1].assign(at=data["at"].iloc[0] + datetime.timedelta(minutes=2))
    with pytest.raises(DataError, match=r"'at' puts 1 of the .* at the same step"):
        code_study(pd.concat([data, again]), person="id", time="at")


def test_blume_capel_items_are_ordinal(diary):
    with pytest.warns(DataWarning, match="takes 'sad' as ordinal"):
        assert_same(code_study(DIARY, **KEYS, variable_type={"sad": "blume-capel"}), diary)


@pytest.mark.parametrize(
    "pattern", ["{}_{}", "{}_w{}", "T{1}_{0}", "{}.201{}", "{}T{}", "{} Wave {}"]
)
def test_a_wide_panel_is_recognised(pattern, panel):
    data = wide(pattern).sample(frac=1, random_state=0)
    assert_same(code_study(data[data.columns[::-1]], person="id", columns=ITEMS), panel)
    assert_same(code_study(data.set_index("id")), panel)


@pytest.mark.parametrize("pattern", ["{}_{}", "{1}.{0}", "{}{}"])
def test_waves_are_named_in_order(pattern, panel):
    labels = ["pre", "post", "followup"]
    assert_same(code_study(wide(pattern, labels), person="id", waves=labels), panel)


def test_names_that_could_be_a_questionnaires_need_the_waves(panel):
    data = wide("{}{}")
    with pytest.raises(DataError, match="waves="):
        code_study(data, person="id")
    assert_same(code_study(data, person="id", waves=[1, 2, 3]), panel)
    columns = {item: [f"{item}{wave}" for wave in (1, 2, 3)] for item in ITEMS}
    assert_same(code_study(data, person="id", waves=columns), panel)
    with pytest.raises(DataError, match="waves= has 4, but no item"):
        code_study(data, person="id", waves=[1, 2, 3, 4])


def test_numbered_items_keep_their_numbers():
    data = wide("{}_t{}").rename(columns=lambda x: x.replace("calm", "Q1").replace("sad", "Q2"))
    assert code_study(data, person="id").table.names == ["Q1", "Q2", "tense"]


def test_a_wide_panel_has_one_scale_covariates_and_gaps():
    long = PANEL.assign(age=PANEL.id % 40 + 20, sad=PANEL.sad.mask(PANEL.wave == 2))
    long["calm"] = long.calm.mask((long.wave == 1) & (long.calm == 3), 2)
    data = wide("{}_{}", panel=long).drop(columns="sad_2").assign(age=lambda x: x.id % 40 + 20)
    expected = code_study(long, person="id", time="wave", covariates="age")
    assert_same(code_study(data, person="id", covariates="age"), expected)
    with pytest.warns(DataWarning, match="leaves out 'age'"):
        code_study(data, person="id")
    with pytest.warns(DataWarning, match="'tense_3' runs from 2 to 6"):
        code_study(
            data.assign(tense_3=data.tense_3 * 0 + np.arange(len(data)) % 5 + 2),
            person="id",
            covariates="age",
        )


def test_a_wide_panel_takes_labels_and_a_codebook():
    long = PANEL.assign(**{item: np.take(OFTEN, PANEL[item] - 1) for item in ITEMS})
    expected = code_study(long, person="id", time="wave", levels=OFTEN)
    data = wide("{}_w{}", panel=long)
    ordered = data.astype(dict.fromkeys(data.columns[1:], pd.CategoricalDtype(OFTEN, ordered=True)))
    assert_same(code_study(ordered, person="id"), expected)
    assert_same(code_study(data, person="id", levels=dict.fromkeys(ITEMS, OFTEN)), expected)
    entry = {"role": "variable", "levels": OFTEN}
    for names in (ITEMS, data.columns[1:]):
        book = {"id": {"role": "person"}} | dict.fromkeys(names, entry)
        assert_same(code_study(data, codebook=book), expected)
    with pytest.raises(DataError, match="'sad' have different levels"):
        code_study(data, codebook=book | {"sad_w2": entry | {"levels": OFTEN[::-1]}})


def keys_of(book):
    return book.role[book.role.isin(["person", "day", "time"])].to_dict()


def test_the_proposal_finds_the_keys_whatever_they_are_called(diary):
    data = DIARY.rename(columns={"id": "kim", "day": "gün", "beep": "sıra"})
    data.insert(0, "no", range(len(data)))
    for table in (data, data.sample(frac=1, random_state=0)):
        book = bgms.codebook(table)
        assert keys_of(book) == {"kim": "person", "gün": "day", "sıra": "time"}
        assert_same(code_study(table, codebook=book), diary)
    assert code_table(data, codebook=book).design.cluster_count == 12
    assert keys_of(bgms.codebook(PANEL)) == {"id": "person", "wave": "time"}


def test_the_proposal_takes_one_persons_days_for_days():
    series = simulated(1, 80, 6)
    book = bgms.codebook(series)
    assert keys_of(book) == {"id": "person", "day": "day", "beep": "time"}
    assert code_table(series, codebook=book).design.cluster_count == 80


def test_the_proposal_for_a_few_people_suits_both_models():
    data = DIARY[["id", *ITEMS]].assign(at=STAMPS)[DIARY.id <= 6]
    book = bgms.codebook(data)
    assert len(code_study(data, codebook=book).occasions.people) == 6
    assert [x.name for x in code_table(data, codebook=book).design.covariates] == ["id"]


def test_the_proposal_finds_no_time_in_a_survey():
    assert not keys_of(bgms.codebook(bgms.datasets.phq9_export()))


def test_a_keyword_overrides_the_codebook_and_people_can_be_nested(diary):
    data = DIARY.assign(at=STAMPS, site=(DIARY.id - 1) // 6, number=(DIARY.id - 1) % 6)
    book = {name: {"role": "variable"} for name in ITEMS} | {"day": {"role": "time"}}
    book |= {"site": {"role": "person"}, "number": {"role": "person"}}
    study = code_study(data, codebook=book, time="at")
    assert_same(study, diary)
    assert study.occasions.people[7] == "1/1"


def test_one_network_points_to_the_networks_over_time():
    with pytest.raises(DataError, match=r"bgms\.bgm_temporal or the command bgms temporal"):
        bgms.bgm(DIARY, columns=ITEMS, display_progress=False)


def test_the_example_diary_is_read_as_it_stands():
    data = bgms.datasets.diary()
    assert data.equals(bgms.datasets.diary())
    book = bgms.codebook(data)
    assert keys_of(book) == {"participant": "person", "answered": "time"}
    with warnings.catch_warnings(action="error"):
        occasions = code_study(data, codebook=book).occasions
    assert (len(occasions.people), occasions.day.max(), occasions.step.max()) == (60, 14, 5)


def test_the_command_that_proposes_a_time_points_to_the_networks_over_time(tmp_path, capsys):
    DIARY.to_csv(tmp_path / "diary.csv", index=False)
    main(["codebook", str(tmp_path / "diary.csv"), "--out", str(tmp_path / "book.csv")])
    assert "bgms temporal " in capsys.readouterr().out
