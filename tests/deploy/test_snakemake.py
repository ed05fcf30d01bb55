"""The workflow under plain `snakemake`, inside another workflow, and with Snakemake's options."""

import json
import os
import re
import shutil

import pytest

from deployment import CHECKOUT, PARALING, SMALL_CONFIG, SNAKEMAKE, call, predictions
from mock_hub import write_whisper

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


def test_conda_refuses_only_the_encoders_that_need_torch(tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the encoder extra")
    write_whisper(tmp_path / "whisper")
    shape = transformers.Wav2Vec2Config(
        hidden_size=16, num_hidden_layers=3, num_attention_heads=2, conv_dim=[8] * 7
    )
    transformers.Wav2Vec2Model(shape).save_pretrained(tmp_path / "wav2vec2")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "wav2vec2")
    for name in "whisper", "wav2vec2":
        system = json.dumps({"neural": {"type": "svm", "encoder": name}})
        (tmp_path / f"{name}.yaml").write_text(SMALL_CONFIG.replace("[baseline]", system))
    conda = ["--sdm", "conda", "--list-rules"]  # which builds no environment
    assert "extract_encoder" in call(*PARALING, "run", "whisper.yaml", *conda, cwd=tmp_path)
    printed = call(*PARALING, "run", "wav2vec2.yaml", *conda, cwd=tmp_path, succeeds=False)
    assert len(printed.splitlines()) == 1
    assert "torch" in printed and "without `--sdm conda`" in printed


@pytest.fixture
def edited(study, tmp_path):
    """A finished study in which the user has edited a table."""
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "results" / "scores.csv").open("a") as table:
        table.write("mine\n")
    return tmp_path


def test_nothing_goes_to_history_unless_jobs_run(edited):
    # A conda that only answers questions, and an environment that is taken for built.
    (edited / "bin").mkdir()
    answer = json.dumps({"conda_prefix": str(edited), "platform": "linux-64"})
    (edited / "bin" / "conda").write_text(
        f"""#!/bin/sh
        case "$*" in
        *--version*) echo conda 26.1.0 ;;
        *channel_priority*) echo '{{"get": {{"channel_priority": "strict"}}}}' ;;
        info*) echo '{answer}' ;;
        *create*) while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2" ;;
        esac"""
    )
    (edited / "bin" / "conda").chmod(0o755)
    env = {"PATH": f"{edited}/bin:{os.environ['PATH']}"}
    for options, shown in {
        "-n": "rule evaluate",
        "--report": "Report created",
        "--summary": "scores.csv",
        "--dag": "digraph",
        "--lint": "good condition",
        "--sdm conda --conda-prefix envs --conda-create-envs-only": "Creating conda environment",
        "--touch": "",
    }.items():
        printed = call(*PARALING, "run", "small.yaml", *options.split(), cwd=edited, env=env)
        assert shown in printed and not (edited / "results" / "history").exists(), options


@pytest.mark.parametrize("options", [[], ["--no-hooks"]])
def test_an_edit_goes_to_history_before_a_job_replaces_it(edited, options):
    printed = call(*PARALING, "run", "small.yaml", *options, cwd=edited)
    (kept,) = edited.glob("results/history/*/scores.csv")
    assert kept.read_text().endswith("mine\n")
    assert len(printed.splitlines()) < 40 and "jobid" not in printed


def test_an_edited_model_goes_to_history_though_no_table_is_made(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    call(*PARALING, "train", "small.yaml", cwd=tmp_path)
    (tmp_path / "results/models/demo/arousal/baseline.model").write_text("mine")
    call(*PARALING, "run", "small.yaml", cwd=tmp_path)
    (kept,) = tmp_path.glob("results/history/*/models/demo/arousal/baseline.model")
    assert kept.read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        ("--cores 1", False),
        ("-c1 -k", False),
        ("--keep-going --retries 2 --resources mem_mb=4000 -j 2", False),
        ("-kn", True),
        ("-c1 --summary", True),
    ],
)
def test_limits_alone_start_no_snakemake_for_a_finished_run(study, options, starts):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    printed = call(*PARALING, "run", "small.yaml", *options.split(), cwd=study, env=env)
    assert ("snakemake.cli" in printed) == starts
    assert ("all results are up to date" in printed) != starts


def test_the_manuals_module(study, tmp_path):
    (snakefile,) = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs/cluster.md").read_text(), re.S
    )
    (tmp_path / "Snakefile").write_text(snakefile)
    call(*SNAKEMAKE, "--cores", "2", "--force-use-threads", cwd=tmp_path)
    assert predictions(tmp_path / "speech") == predictions(study / "results")
    assert (tmp_path / "test_scores.csv").read_text().startswith("demo,arousal,baseline,test,")
    assert "Nothing to be done" in call(*SNAKEMAKE, "--cores", "2", cwd=tmp_path)

    (tmp_path / "speech" / "summary.txt").write_text("mine")
    call(*SNAKEMAKE, "--dry-run", cwd=tmp_path)
    assert not (tmp_path / "speech" / "history").exists()
    call(*SNAKEMAKE, "--cores", "2", cwd=tmp_path)
    (kept,) = tmp_path.glob("speech/history/*/summary.txt")
    assert kept.read_text() == "mine"
