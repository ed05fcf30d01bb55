"""The examples for published corpora, each on a synthetic copy of its layout."""

from pathlib import Path

from paraling.cli.init import write_config
from paraling.settings.yaml_file import read_yaml
from small_corpus import load_all, save, write_noise

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(folder, name):
    dataset = load_all(folder, read_yaml(EXAMPLES / f"{name}.yaml")["corpora"])
    return dataset, {task.name: task for task in dataset.tasks}


def labels(dataset, task):
    return {Path(dataset.clips[i].path).stem: label for i, label in task.labels.items()}


def voices(dataset, task):
    (fold,) = task.folds
    return [
        {dataset.clips[i].speaker for i in part} for part in (fold.train, fold.devel, fold.test)
    ]


def test_crema_d(tmp_path):
    actors, ratings = range(1001, 1007), []
    for actor in actors:
        for acted, heard in {"ANG": "AAN", "SAD": "NSN", "HAP": "HN"}.items():
            write_noise(tmp_path / f"CREMA-D/AudioWAV/{actor}_DFA_{acted}_XX.wav")
            ratings += [
                {"": 1, "localid": f"r{n}", "pos": 3, "queryType": query, "clipNum": 1}
                | {"clipName": f"{actor}_DFA_{acted}_XX", "respEmo": code, "dispEmo": acted[0]}
                for query, codes in ((1, heard), (2, "FFFF"))
                for n, code in enumerate(codes)
            ]
    save(tmp_path / "CREMA-D/finishedResponses.csv", ratings)
    people = [{"ActorID": actor, "Age": 30, "Sex": "Male", "Race": "x"} for actor in actors]
    save(tmp_path / "CREMA-D/VideoDemographics.csv", people)
    dataset, tasks = example(tmp_path, "crema_d")
    assert (len(dataset.clips), dataset.skipped) == (18, [])
    assert tasks["acted"].classes == ["anger", "happiness", "sadness"]
    assert labels(dataset, tasks["perceived"])["1003_DFA_SAD_XX"] == "neutral"
    assert any("6 of 18 clips had a tie" in note for note in dataset.notes)
    assert (dataset.clips[0].speaker, dataset.clips[0].groups["Sex"]) == ("1001", "Male")


def test_iemocap(tmp_path, monkeypatch):
    for number in range(1, 6):
        session, dialog = (
            tmp_path / f"IEMOCAP_full_release/Session{number}",
            f"Ses0{number}F_script01_1",
        )
        text = "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n"
        for n, (sex, code) in enumerate(
            zip("FMFMF", ["ang", "exc", "hap", "ang", "xxx"], strict=True)
        ):
            write_noise(session / f"sentences/wav/{dialog}/{dialog}_{sex}00{n}.wav")
            text += (
                f"[6{n}.25 - 6{n}.75]\t{dialog}_{sex}00{n}\t{code}\t[{n}.5000, 2.0000, 3.0000]\n"
            )
            text += "C-E2:\tNeutral;\t()\nA-E3:\tval 3; act 2; dom  2;\t(so, so)\n\n"
        (session / "dialog/EmoEvaluation").mkdir(parents=True)
        (session / f"dialog/EmoEvaluation/{dialog}.txt").write_text(text)
        (session / f"dialog/EmoEvaluation/._{dialog}.txt").write_bytes(b"\0\5")
        write_noise(session / f"dialog/wav/{dialog}.wav")
    dataset, tasks = example(tmp_path, "iemocap")
    assert (len(dataset.clips), tasks["emotion"].classes) == (20, ["anger", "happiness"])
    assert labels(dataset, tasks["valence"])["Ses02F_script01_1_M003"] == 3.5
    tested = [{dataset.clips[i].speaker for i in fold.test} for fold in tasks["emotion"].folds]
    assert tested == [{f"Ses0{n}F", f"Ses0{n}M"} for n in range(1, 6)]
    monkeypatch.chdir(tmp_path)
    started = read_yaml(write_config(Path("IEMOCAP_full_release")))["corpora"]
    assert len(load_all(tmp_path, started).clips) == 25


def test_meld(tmp_path):
    folders = {"train": "train_splits", "dev": "dev_splits_complete"}
    for split, folder in (folders | {"test": "output_repeated_splits_test"}).items():
        table = []
        for n in range(4):
            video = tmp_path / f"MELD.Raw/{folder}/dia{n // 2}_utt{n % 2}.mp4"
            write_noise(wav := video.with_name(f"{split}{n}.wav"))
            wav.rename(video)
            table.append(
                {"Sr No.": n, "Utterance": 'Oh, "no"', "Speaker": "AB"[n // 2]}
                | {"Emotion": ("joy", "fear")[n % 2], "Sentiment": ("positive", "negative")[n % 2]}
                | {"Dialogue_ID": n // 2, "Utterance_ID": n % 2, "Season": 1, "Episode": 2}
                | {"StartTime": "00:16:16,059", "EndTime": "00:16:21,731"}
            )
        gone = [table[0] | {"Dialogue_ID": 9}] * (split == "dev")
        save(tmp_path / f"MELD.Raw/{split}_sent_emo.csv", table + gone)
    dataset, tasks = example(tmp_path, "meld")
    (fold,) = tasks["Emotion"].folds
    assert {Path(dataset.clips[i].path).parent.name for i in fold.devel} == {folders["dev"]}
    assert (len({clip.key for clip in dataset.clips}), len(dataset.skipped)) == (12, 1)
    assert tasks["Sentiment"].speaker_overlap


def test_msp_podcast(tmp_path):
    splits = {"1": "Train", "2": "Development", "3": "Test1", "4": "Test2", "Unknown": "Train"}
    table = [
        {"FileName": f"MSP-PODCAST_{speaker}_000{n}.wav", "EmoClass": code, "EmoAct": 2.2 + n}
        | {"EmoVal": 4.0, "EmoDom": 2.6, "SpkrID": speaker, "Gender": "Male", "Split_Set": split}
        for speaker, split in splits.items()
        for n, code in enumerate("AHX")
    ]
    table += [row | {"FileName": f"b{row['FileName']}", "SpkrID": "5"} for row in table[:3]]
    for row in table:
        write_noise(tmp_path / "MSP-Podcast/Audios" / row["FileName"])
    save(tmp_path / "MSP-Podcast/Labels/labels_consensus.csv", table)
    dataset, tasks = example(tmp_path, "msp_podcast")
    assert voices(dataset, tasks["emotion"]) == [{"1", "5"}, {"2"}, {"3"}]
    assert (tasks["emotion"].classes, len(tasks["arousal"].labels)) == (["anger", "happiness"], 12)


def test_daic_woz(tmp_path):
    tables = {
        "train_split_Depression_AVEC2017": "PHQ8",
        "dev_split_Depression_AVEC2017": "PHQ8",
        "full_test_split": "PHQ",
    }
    for first, (name, scale) in zip((300, 302, 304), tables.items(), strict=True):
        people = [
            {"Participant_ID": n, f"{scale}_Binary": n % 2, f"{scale}_Score": 12, "Gender": 1}
            for n in (first, first + 1)
        ]
        save(tmp_path / f"DAIC-WOZ/{name}.csv", people)
    for n in range(300, 306):
        write_noise(tmp_path / f"DAIC-WOZ/{n}_P/{n}_AUDIO.wav", seconds=1)
        (tmp_path / f"DAIC-WOZ/{n}_P/{n}_TRANSCRIPT.csv").write_text(
            "start_time\tstop_time\tspeaker\tvalue\n0.1\t0.3\tEllie\thi, how, are, you, then\n\n"
            "0.4\t0.6\tParticipant\taudio\n0.7\t0.9\tParticipant\t<laughter> i'm good\n"
        )
    dataset, tasks = example(tmp_path, "daic_woz")
    assert voices(dataset, tasks["depressed"]) == [{"300", "301"}, {"302", "303"}, {"304", "305"}]
    assert [clip.start for clip in dataset.clips] == [0.4, 0.7] * 6
    assert list(labels(dataset, tasks["depressed"]).values()) == ["no", "yes"] * 3
