"""What a run is about to do and why, and about how much time and disk that takes."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, partial

from paraling.errors import ParalingError
from paraling.flow.plan import Job, Plan
from paraling.flow.store.stamps import read_stamp, why_outdated
from paraling.parts.stage import Stage, lineage
from paraling.versions import cpu_description
from paraling.wording import counted, duration_text, first_few, size_text

_PROBE_SECONDS = 0.0145  # what `_slowness` times on a CPU that takes the parts' costs
_WITH_AVX512 = 0.65  # of the time; the probe uses no vector instructions
_JOB_SECONDS, _JOB_BYTES = 0.06, 15_000  # scheduling a job; its log, stamp and records
_CLIP_BYTES = {"masks": 40, "scores": 15}  # for each clip of a fold, though few are scored
_FITTED_SHARE = 0.8  # of a fold's clips
# The jobs that sum up have no stages. They take these seconds, and these bytes for each clip.
_SUMMING_UP = {"evaluate": (1.0, 1000.0), "write_report": (8, 2000), "train_model": (5, 0)}
_ACTIVITIES = {
    "shards": "Take features",
    "stages": "Train",
    "choice": "Choose on devel",
    "refit": "Test",
    "training": "Save models",
}


class Forecast:
    """Of some jobs of a plan. `seconds` has each one's CPU time on this machine."""

    def __init__(self, plan: Plan, jobs: Iterable[Job], *, if_outdated: bool = False) -> None:
        self._plan, self._why = plan, cache(partial(why_outdated, plan.folder))
        wanted = set(filter(self._why, jobs) if if_outdated else jobs)
        self._worked_on = cache(self._stages_of)
        needs = {job: self._needs(job) for job in plan.jobs.values() if job in wanted}
        slowness = _slowness()
        self.seconds = {job: seconds * slowness for job, (seconds, _) in needs.items()}
        self.bytes = sum(size for _, size in needs.values())

    def check_disk(self) -> None:
        """Refuse jobs whose files cannot fit, even in place of those that they replace."""
        folder = self._plan.folder
        total, _, free = shutil.disk_usage(work if (work := folder / "work").exists() else folder)
        if self.bytes <= free or not total:  # some mounts state no size
            return
        stamps = (read_stamp(folder, job.id) or {} for job in self.seconds)
        replaced = sum(size or 0 for stamp in stamps for size in stamp.get("sizes", {}).values())
        if self.bytes > free + replaced:
            raise ParalingError(
                f"The run needs about {size_text(self.bytes)}, but {folder} has {size_text(free)} "
                "free. Make room, as with `paraling clean`, or name another folder with `results`."
            )

    def text(self) -> str:
        if not self.seconds:
            return "All results are up to date."
        users: dict[Stage, list[str]] = defaultdict(list)
        for experiment in self._plan.experiments:
            for stage in experiment.stages:
                users[stage].append(experiment.name)
        groups: dict[str, list[Job]] = defaultdict(list)
        for job in self.seconds:
            groups[job.step.partition(":")[0]].append(job)
        last = [job for step in groups.keys() - _ACTIVITIES for job in groups[step]]
        lines = [self._line(_ACTIVITIES[s], groups[s], users) for s in _ACTIVITIES if s in groups]
        lines += [self._line("Write the tables and the report", last, users)] if last else []
        total = duration_text(sum(self.seconds.values()))
        return "\n  ".join(
            [
                f"{counted(len(self.seconds), 'job')} to run: about {total} of CPU time, which "
                f"the cores share, and {size_text(self.bytes)} of disk.",
                *lines,
            ]
        )

    def _line(self, activity: str, jobs: list[Job], users: dict[Stage, list[str]]) -> str:
        names = {job.arguments["experiment"].name for job in jobs if "experiment" in job.arguments}
        names = names or {n for own in {job.stages for job in jobs} for s in own for n in users[s]}
        systems = f" for {first_few(sorted(names))}" if names else ""
        reasons = Counter(self._why(job) or "asked for" for job in jobs)
        why = "; ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        seconds = sum(self.seconds[job] for job in jobs)
        return f"{activity}{systems}: {duration_text(seconds)} ({why})"

    def _needs(self, job: Job) -> tuple[float, float]:
        """CPU seconds on the machine of the parts' costs, and bytes."""
        seconds, clip_bytes = _SUMMING_UP.get(job.rule, (0, _CLIP_BYTES.get(job.gives, 0)))
        seconds, size = seconds + _JOB_SECONDS, _JOB_BYTES + clip_bytes * job.clips
        folds = len(job.arguments.get("folds", ())) or 1
        experiment = job.arguments.get("experiment")
        chosen = experiment and experiment.candidates[experiment.selectable[-1]].last
        for stage in self._worked_on(job.stages, chosen):
            cost = stage.cost
            fitted = min(_FITTED_SHARE * job.seconds, cost.most_seconds * folds)
            seconds += (cost.apply_ms * job.seconds + cost.fit_ms * fitted) / 1000
            seconds += (cost.clip_ms + cost.pair_ms * job.clips / folds) * job.clips / 1000
            size += 1000 * cost.model_kb * folds * (not experiment or job.rule == "train_model")
        if (own := job.arguments.get("stage")) and own.is_per_clip:
            rows = own.cost.rate * job.seconds if own.part.gives == "frames" else job.clips
            size += 4 * own.cost.columns * rows
        return seconds, size

    def _stages_of(self, own: frozenset[Stage], chosen: Stage | None) -> set[Stage]:
        """Those that have no other job, and of a grid those of one setting."""
        plan, own = self._plan, own.intersection(lineage(chosen)) if chosen else own
        computed = {each for stage in own for each in plan.computed_with(stage)}
        return {s for s in computed if s in own or not (plan.rule_of(s) or s.wider)}


@cache
def _slowness() -> float:
    """How much longer this CPU takes over a sum of large numbers, which needs no library."""
    times = []
    for _ in range(2):
        started = time.thread_time()
        pow(3, 2**1500 - 1, 2**1500 - 3)
        times.append(time.thread_time() - started)
    return (min(times) / _PROBE_SECONDS or 1) * _WITH_AVX512 ** ("avx512f" in cpu_description())
