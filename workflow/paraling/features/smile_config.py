"""Configs for openSMILE that compute only what is asked, derived from the installed package's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from paraling.errors import ParalingError
from paraling.features.smile_engine import SINK, column_names, package_core, package_module, started
from paraling.features.smile_sets import FEATURE_SETS, JOINT_SET

AUDIO_SOURCE = "audio"
GROWING_BUFFER = ("writer.levelconf.isRb=0", "writer.levelconf.growDyn=1")
_RING_BUFFER = ("writer.levelconf.isRb=1", "writer.levelconf.growDyn=0", "writer.levelconf.nT=10")
_SAMPLE_RATES = range(4000, 192_001)
_INCLUDE_OPTIONS = {
    "bufferModeConf": "BufferMode",
    "bufferModeRbConf": "BufferModeRb",
    "bufferModeRbLagConf": "BufferModeRbLag",
    "frameModeFunctionalsConf": "FrameModeFunctionals",
}


@dataclass(frozen=True)
class Component:
    """One section of a config. It reads levels (openSMILE's buffers of frames) and writes one."""

    name: str
    kind: str
    options: tuple[str, ...]

    def values(self, key: str) -> list[str]:
        """The items of an option. Its last line counts, as in openSMILE."""
        last = dict(option.partition("=")[::2] for option in self.options).get(key, "")
        return [item.strip() for item in last.split(";") if item.strip()]

    @property
    def inputs(self) -> list[str]:
        readers = ("reader", "reader2", "F0reader")
        return [level for reader in readers for level in self.values(f"{reader}.dmLevel")]


@cache
def components(feature_set: str) -> dict[str, Component]:
    """A set's components by the level that each writes, in the order in which they run."""
    if feature_set == JOINT_SET:
        graph = components("IS12")
        band = f"bands[2]={components('IS11')['spectral'].values('bands[0]')[0]}"
        spectral = replace(graph["spectral"], options=(*graph["spectral"].options, band))
        return graph | {"spectral": spectral}
    if feature_set not in FEATURE_SETS:
        raise ParalingError(
            f"openSMILE has no feature set {feature_set!r}; use one of {', '.join(FEATURE_SETS)}"
        )
    stem = package_module("define").FeatureSet[feature_set].value
    order: list[str] = []
    sections: dict[str, tuple[str, list[str]]] = {}
    for line in _lines(package_core() / "config" / f"{stem}.conf"):
        if heading := re.fullmatch(r"\[(\w+):(\w+)\]", line):
            _, options = sections.setdefault(heading[1], (heading[2], []))
        elif instance := re.match(r"instance\[(\w+)\]", line):
            order.append(instance[1])
        else:
            options.append(line)
    found = [Component(n, sections[n][0], tuple(sections[n][1])) for n in order if n in sections]
    return {component.values("writer.dmLevel")[0]: component for component in found}


def lld_levels(feature_set: str) -> tuple[str, ...]:
    """The levels that hold a set's LLDs and then their deltas, in column order."""
    graph = components(feature_set)
    levels: list[str] = []
    for level in ("lld", "lld_de"):
        if level in graph:
            levels += [level] if feature_set == "emobase" else graph[level].inputs
    return tuple(levels)


@cache
def audio_config(feature_set: str, sample_rate: int, levels: tuple[str, ...]) -> str:
    """A config from 16-bit audio to these levels side by side, without what they do not need."""
    if sample_rate not in _SAMPLE_RATES:
        raise ParalingError(
            f"sample_rate is {sample_rate!r}; openSMILE needs a whole number of Hz "
            f"from {_SAMPLE_RATES[0]} to {_SAMPLE_RATES[-1]}"
        )
    graph = components(feature_set)
    needed, pending = {"wave"}, list(levels)
    while pending:
        if (level := pending.pop()) not in needed:
            needed.add(level)
            pending += graph[level].inputs
    chain = [component for level, component in graph.items() if level in needed]
    if feature_set in ("IS10", "IS11", "IS12", JOINT_SET, "emobase"):
        # These would keep every frame and spectrum: 12 GB for an hour of audio.
        chain = [
            replace(part, options=part.options + _RING_BUFFER) if part.kind == "cFramer" else part
            for part in chain
        ]
    audio = ("writer.dmLevel=wave", f"sampleRate={sample_rate}", "nBits=16", *GROWING_BUFFER)
    source = Component(AUDIO_SOURCE, "cExternalAudioSource", audio)
    return config_text([source, *chain], levels)


def config_text(chain: Sequence[Component], levels: Sequence[str]) -> str:
    """A whole config that runs these components in order. Its sink ends with the shortest level."""
    sink = Component(SINK, "cExternalSink", (f"reader.dmLevel={';'.join(levels)}", "blocksize=1"))
    parts = [*chain, sink]
    lines = ["[componentInstances:cComponentManager]", "printLevelStats=0"]
    lines.append("instance[dataMemory].type=cDataMemory")
    lines += [f"instance[{part.name}].type={part.kind}" for part in parts]
    for part in parts:
        lines += [f"[{part.name}:{part.kind}]", *part.options]
    return "\n".join(lines) + "\n"


def _lines(path: Path) -> Iterator[str]:
    """A config's lines, without comments, with its includes but not its source and sinks."""
    text = re.sub(r"^\s*/\*.*?\*/", "", path.read_text("latin-1"), flags=re.S | re.M)
    for line in map(str.strip, text.split("\n")):
        if not line or line.startswith((";", "//", "#", "%")):
            continue
        if option := re.match(r"\\\{\\cm\[(\w+)", line):
            if option[1] not in ("source", "sink"):
                name = f"{_INCLUDE_OPTIONS[option[1]]}.conf.inc"
                yield from _lines(package_core() / "config" / "shared" / name)
        elif line.startswith("\\{"):
            yield from _lines(path.parent / line[2 : line.rindex("}")])
        else:
            yield re.sub(r"\s*=\s*", "=", line, count=1)


@cache
def level_names(feature_set: str, levels: tuple[str, ...], sample_rate: int) -> tuple[str, ...]:
    """The names of the columns of these levels, side by side."""
    with started(audio_config(feature_set, sample_rate, levels)) as engine:
        return column_names(engine)
