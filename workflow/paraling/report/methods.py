"""A methods paragraph written from the run's config."""

from typing import Any

from paraling.evaluation.outcome import RunOutcome, SystemOutcome
from paraling.evaluation.results import TaskResults, label_marks
from paraling.report.text import value_text
from paraling.settings.pruning import PRUNING_PRESETS
from paraling.wording import counted, listing

_POOLINGS = {
    "functionals": "functionals",
    "fisher_vectors": "Fisher vectors",
    "moments": "means and standard deviations",
}


def paragraphs(outcome: RunOutcome, tasks: list[TaskResults]) -> list[str]:
    systems = {system.name: system for task in outcome.tasks for system in task.systems}
    data = [_data(task) for task in tasks]
    for name, corpus in outcome.config["corpora"].items():
        if corpus.get("synthetic"):
            data.append(f"The clips of {name} are synthetic.")
        if corpus.get("noise"):
            data.append(f"Noise was added to {name}: {value_text(corpus['noise'])}.")
    if skipped := outcome.dataset.skipped:
        data.append(f"The check of the data left out {counted(len(skipped), 'faulty clip')}.")
    channels = {clip.channel for clip in outcome.dataset.clips if clip.path}
    if channels and (rate := outcome.config.get("sample_rate")):
        ways = ["mixed to mono"] * (None in channels)
        ways += ["taken from the clip's own channel"] * bool(channels - {None})
        data.append(f"Audio was {listing(ways, 'or')} and resampled to {rate / 1000:g} kHz.")
    measures = ["unweighted average recall (UAR)", "the concordance correlation (CCC)"]
    used = [measures[kind] for kind in sorted({task.regression for task in tasks})]
    evaluation = [
        "In each fold, every setting of a trained system was fitted on the training clips and "
        "scored on the development clips. The chosen one was refitted on both, and met any test "
        "clips once.",
        f"We report {listing(used)}, pooled over folds, with 95 % intervals from a jackknife "
        "over speakers.",
    ]
    if count := sum(len(task.comparisons) for task in tasks):
        references = dict.fromkeys(f"“{task.outcome.compare_to}”" for task in tasks)
        evaluation.append(
            f"Differences from {listing(references, 'or')} were tested by a paired jackknife "
            f"t-test over speakers, with Holm's correction for {counted(count, 'comparison')}."
        )
    version = f"paraling {outcome.versions.get('paraling', '')}".strip()
    evaluation.append(f"The experiments ran in {version} with seed {outcome.config['seed']}.")
    recipes = [_system(system) for system in systems.values()]
    if any(s.config["type"] == "svm" for t in tasks if t.regression for s in t.outcome.systems):
        recipes.append(
            "For regression, the SVM systems used support vector regression, without class "
            "weights, and any pruning learnt from the binned target."
        )
    return [" ".join(data), " ".join(recipes), " ".join(evaluation)]


def _data(results: TaskResults) -> str:
    task, classes = results.task, results.outcome.classes
    clips = [results.dataset.clips[position] for position in task.labels]
    speakers = {(clip.corpus, clip.speaker) for clip in clips}
    target = f"{len(classes)} classes: {', '.join(classes)}" if classes else "regression"
    minutes = sum(clip.seconds for clip in clips) / 60
    length = f", {minutes:,.1f} minutes" if all(clip.path for clip in clips) else ""
    marks = [*task.marks, *label_marks(results.rows)]
    return (
        f"The task “{task.name}” ({target}) has {counted(len(clips), 'labelled clip')} from "
        f"{listing(dict.fromkeys(clip.corpus for clip in clips))}{length} by "
        f"{counted(len(speakers), 'speaker')}. Its protocol is {task.protocol}, with "
        f"{'some' if task.speaker_overlap else 'no'} speaker on both sides of a split."
    ) + (f" Its scores need caution: {'; '.join(marks)}." if marks else "")


def _system(system: SystemOutcome) -> str:
    config = system.config
    describe = {
        "svm": _svm,
        "fusion": _fusion,
        "hmm": _sequence_model,
        "gaussian_hmm": _sequence_model,
    }.get(config["type"], lambda _: f"is of the type {config['type']}")
    sentences = [f"The system “{system.name}” {describe(system)}."]
    if config.get("augment"):
        sentences.append(
            f"Noisy copies of training clips were added: {value_text(config['augment'])}."
        )
    if config.get("speaker_normalisation"):
        sentences.append("Features were standardised per speaker, test speakers included.")
    if len(system.trials) > 1:
        axes = {key: _tried(system, key) for trial in system.trials for key in trial.setting}
        grid = "; ".join(
            f"{key} {_either(values)}"
            for key, values in axes.items()
            if any(trial.setting.get(key) != values[0] for trial in system.trials)
        )
        unpruned = ", counting those without pruning" * any(t.pruned for t in system.trials)
        sentences.append(f"It tried {len(system.trials)} settings{unpruned} ({grid}).")
    return " ".join(sentences)


def _tried(system: SystemOutcome, key: str) -> list[Any]:
    """The values of a key among the system's settings, defaults included."""
    values = (trial.setting[key] for trial in system.trials if key in trial.setting)
    return list({value_text(value): value for value in values}.values())


def _svm(system: SystemOutcome) -> str:
    config = system.config
    pooling = listing(_POOLINGS[name] for name in config["pooling"])
    source = f"openSMILE's {_either(config['features'])} low-level descriptors"
    if config["encoder"]:
        source = f"the frames of the pretrained encoder {config['encoder']}"
        if layers := _tried(system, "layers"):
            source += f" (layers {_either(layers)})"
    if config.get("frame_ratios"):
        source += " and an HMM's frame ratios"
    kernel = "linear kernel"
    if config["degree"] != [1]:
        kernel = f"polynomial kernel of degree {_either(config['degree'])}"
    details = [kernel, f"class weights: {config['class_weight']}"]
    if complexities := _tried(system, "complexity"):
        details.append(f"C = {_either(complexities)}")
    if config["loss"] == "squared":
        details.insert(0, "least squares")
    text = f"is a support vector machine ({', '.join(details)}) on {pooling} of {source}"
    if config["pruning"]:
        text += (
            ". Frames were first clustered by K-means in a Fisher space learnt on the training "
            "clips, and those in clusters that no class dominates were pruned"
        )
        text += _pruning_options(config["pruning"])
    return text


def _pruning_options(pruning: str | dict[str, Any]) -> str:
    keys = PRUNING_PRESETS[pruning].model_dump() if isinstance(pruning, str) else pruning
    text = ", by class-balanced counts" * keys["balanced"]
    if keys["rest_class"]:
        text += f", as were those of the class {keys['rest_class']}"
    if keys["optional"]:
        text += ". Pruning was kept only where it gained more than one paired standard error"
    return text


def _sequence_model(system: SystemOutcome) -> str:
    config = system.config
    dimensions = _either(config["dimensions"])
    front = f"openSMILE's IS11 descriptors, stacked and projected to {dimensions} dimensions"
    if config.get("window_functionals"):
        front += " together with functionals over a sliding window"
    if config.get("projection_from"):
        front += f" as learnt for “{config['projection_from']}”"
    states = f"{_either(config['states'])} states"
    if config["type"] == "gaussian_hmm":
        return f"has one Gaussian HMM of {states} per class, on {front}"
    trainings = {"map": "MAP adaptation", "minimum_confusability": "Minimum Confusability training"}
    tried = {key: _tried(system, key) for key in ("codewords", "top", "silence", "path")}
    details = [f"{key}: {_either(values)}" for key, values in tried.items() if values]
    details = ["after Nogueiras 2011", f"preset: {config['preset']}", *details]
    return (
        f"is a semi-continuous HMM of {states} ({'; '.join(details)}) on {front}. "
        "Class models came from a "
        f"background model by {_either([trainings[name] for name in config['training']])}"
    )


def _fusion(system: SystemOutcome) -> str:
    methods = {"vote": "a vote", "weighted": "scores with weights learnt on development clips"}
    members = [listing(f"“{name}”" for name in names) for names in system.config["members"]]
    return (
        f"fuses {', or '.join(members)} by {_either([methods[m] for m in system.config['method']])}"
    )


def _either(values: Any) -> str:
    return listing(map(value_text, values if isinstance(values, list) else [values]), "or")
