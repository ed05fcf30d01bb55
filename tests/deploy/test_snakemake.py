"""The workflow under plain `snakemake`, inside another workflow, and with Snakemake's options."""

import json
import re

import pytest

from deployment import CHECKOUT, PARALING, SMALL_CONFIG, SNAKEMAKE, call, predictions

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with a config and its results, below the one that commands start in."""
    folder = tmp_path_factory.mktemp("home") / "study"
    folder.mkdir()
    (folder / "small.yaml").write_text(SMALL_CONFIG)
    call(*PARALING, "run", "study/small.yaml", cwd=folder.parent)
    return folder


def test_plain_snakemake_does_what_paraling_run_does(study, tmp_path):
    config = tmp_path / "small.yaml"
    config.write_text(SMALL_CONFIG)
    assert "Report: " in call(*SNAKEMAKE, "--configfile", config, cwd=CHECKOUT)
    assert predictions(tmp_path / "results") == predictions(study / "results")
    assert "Nothing to be done" in call(*PARALING, "run", config, cwd=tmp_path)


@pytest.mark.parametrize(
    "command",
    [[*PARALING, "run"], [*SNAKEMAKE, "-s", CHECKOUT / "Snakefile", "--configfile"]],
    ids=["paraling", "snakemake"],
)
def test_snakemakes_report_goes_where_the_user_is(study, command, tmp_path):
    ours = (study / "results" / "report.html").read_bytes()
    call(*command, study / "small.yaml", "--report", cwd=tmp_path)
    assert "scores.csv" in (tmp_path / "report.html").read_text()
    printed = call(
        *command, study / "small.yaml", "--report", cwd=study / "results", succeeds=False
    )
    assert "another name" in printed
    assert (study / "results" / "report.html").read_bytes() == ours


@pytest.mark.parametrize("target", ["scores.csv", "study/results/scores.csv"])
def test_a_file_as_the_target(study, target):
    printed = call(*PARALING, "run", "study/small.yaml", "-n", "--force", target, cwd=study.parent)
    assert "rule evaluate" in printed and "write_report" not in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--profile", "slurn"], "no profile `slurn`"),
        (["--corse", "2"], "unrecognized arguments: --corse"),
        (["--cores", "many"], "must be integer"),
        (["work/choose/other.state"], "No job of this config makes"),
    ],
)
def test_mistaken_options(study, options, message):
    printed = call(*PARALING, "run", "small.yaml", "-n", *options, cwd=study, succeeds=False)
    assert message in printed and "Traceback" not in printed


def test_an_encoder_under_conda_is_refused_with_a_remedy(tmp_path):
    pytest.importorskip("transformers", reason="needs the encoder extra")
    (tmp_path / "encoder").mkdir()
    shape = {"model_type": "whisper", "encoder_layers": 3, "d_model": 8}
    (tmp_path / "encoder" / "config.json").write_text(json.dumps(shape))
    config = SMALL_CONFIG.replace("[baseline]", "{neural: {type: svm, encoder: encoder}}")
    (tmp_path / "neural.yaml").write_text(config)
    printed = call(*PARALING, "run", "neural.yaml", "--sdm", "conda", cwd=tmp_path, succeeds=False)
    assert len(printed.splitlines()) == 1 and "without `--sdm conda`" in printed


def test_the_manuals_module(study, tmp_path):
    (snakefile,) = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs/cluster.md").read_text(), re.S
    )
    (tmp_path / "Snakefile").write_text(snakefile)
    call(*SNAKEMAKE, "--cores", "2", "--force-use-threads", cwd=tmp_path)
    assert predictions(tmp_path / "speech") == predictions(study / "results")
    assert (tmp_path / "test_scores.csv").read_text().startswith("demo,arousal,baseline,test,")
    assert "Nothing to be done" in call(*SNAKEMAKE, "--cores", "2", cwd=tmp_path)
