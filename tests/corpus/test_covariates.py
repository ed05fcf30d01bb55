import pytest

from paraling.corpus.covariates import covariate_columns, covariate_kind
from paraling.corpus.settings import CorpusSettings


def settings(**keys):
    return CorpusSettings.model_validate({"manifest": "m.csv", "tasks": ["label"]} | keys)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("sex", ["sex", "Gender", "speaker_gender", "Sex (M/F)", "Geschlecht"]),
        ("age", ["AGE", "Age (years)", "age_group", "patient age", "age_at_recording"]),
        (None, ["stage", "language", "agent", "age_at_onset", "average", "sextant"]),
    ],
)
def test_sex_and_age_are_recognised_by_name(kind, names):
    assert {covariate_kind(name) for name in names} == {kind}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["Gender", "age"]),
        ({"groups": ["site", "gender"]}, ["site", "gender", "age"]),
        ({"groups": ["age_group"]}, ["age_group", "Gender", "age"]),
        ({"columns": {"gender": "none", "sex": "site"}}, ["sex", "age"]),
    ],
)
def test_covariates_are_the_groups_and_one_column_each_for_sex_and_age(keys, expected):
    columns = ["file", "age_group", "age", "Gender", "site", "label"]
    assert covariate_columns(columns, settings(**keys)) == expected
