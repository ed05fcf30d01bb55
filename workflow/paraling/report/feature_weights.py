"""Which families of LLDs a linear SVM leans on."""

import re
from collections import defaultdict
from functools import cache

from paraling.report.blocks import Table, place
from paraling.report.text import percent

# The first pattern found in an openSMILE feature's name gives its family.
_FAMILIES = {
    "HMM frame ratios": re.compile("^hmm_ratio"),
    "MFCC": re.compile("mfcc", re.I),
    "Loudness and energy": re.compile("L1norm|energy|loudness|intensity|SoundLevel", re.I),
    "Auditory and mel bands": re.compile("audSpec|MelFreqBand", re.I),
    "Jitter, shimmer and harmonicity": re.compile("jitter|shimmer|HNR|^logRelF0", re.I),
    "Spectral shape": re.compile("spectral|fband|Mag_|zcr|alphaRatio|hammarberg|^slope", re.I),
    "Pitch and voicing": re.compile("^F0|voic", re.I),
    "Formants and line spectral pairs": re.compile("^F[123]|^lsp", re.I),
}


def weights_tables(weights: dict[str, float], owners: tuple[str, ...]) -> list[Table]:
    """One table, or none where no feature is of a known family."""
    members = defaultdict(list)
    for feature, weight in weights.items():
        # The LLD's name alone: a functional's name may hold a family's word too.
        members[_family(feature.partition("_sma")[0])].append(weight)
    if not members.keys() & _FAMILIES.keys():
        return []
    total = sum(weights.values()) or 1.0
    shares = [(sum(w) / total, len(w) / len(weights), name) for name, w in members.items()]
    shares.sort(reverse=True)
    table = Table(
        place("weights", *owners),
        "The SVM's weight by LLD family",
        ["Family", "Weight %", "Features %"],
        [[name, percent(weight), percent(size)] for weight, size, name in shares],
        "Shares of the squared weights. A family stands out where its share of the weight "
        "exceeds its share of the features.",
        shades=[[weight, 0.0] for weight, _, _ in shares],
    )
    return [table]


@cache
def _family(feature: str) -> str:
    return next((name for name, words in _FAMILIES.items() if words.search(feature)), "Other")
