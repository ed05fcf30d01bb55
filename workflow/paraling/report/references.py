"""The works that the methods text may cite, each under the words that cite it."""

import re
import unicodedata

_INTERSPEECH = "booktitle = {Proceedings of Interspeech}"
_ICML = "booktitle = {Proceedings of the International Conference on Machine Learning}"

# A BibTeX entry's type and fields. The year is that of the citation.
_WORKS = {
    "Eyben, Wöllmer and Schuller 2010": (
        "inproceedings",
        r"author = {Eyben, Florian and W{\"o}llmer, Martin and Schuller, Bj{\"o}rn}",
        "title = {{openSMILE}: The {Munich} Versatile and Fast Open-Source Audio Feature "
        "Extractor}",
        "booktitle = {Proceedings of the 18th ACM International Conference on Multimedia}",
        "pages = {1459--1462}, doi = {10.1145/1873951.1874246}",
    ),
    "Eyben et al. 2016": (
        "article",
        r"author = {Eyben, Florian and Scherer, Klaus R. and Schuller, Bj{\"o}rn W. and "
        r"Sundberg, Johan and Andr{\'e}, Elisabeth and Busso, Carlos and Devillers, Laurence Y. "
        "and Epps, Julien and Laukka, Petri and Narayanan, Shrikanth S. and Truong, Khiet P.}",
        "title = {The {Geneva} Minimalistic Acoustic Parameter Set ({GeMAPS}) for Voice Research "
        "and Affective Computing}",
        "journal = {IEEE Transactions on Affective Computing}",
        "volume = {7}, number = {2}, pages = {190--202}, doi = {10.1109/TAFFC.2015.2457417}",
    ),
    "Guo et al. 2017": (
        "inproceedings",
        "author = {Guo, Chuan and Pleiss, Geoff and Sun, Yu and Weinberger, Kilian Q.}",
        "title = {On Calibration of Modern Neural Networks}",
        _ICML,
        "pages = {1321--1330}",
    ),
    "Holm 1979": (
        "article",
        "author = {Holm, Sture}",
        "title = {A Simple Sequentially Rejective Multiple Test Procedure}",
        "journal = {Scandinavian Journal of Statistics}",
        "volume = {6}, number = {2}, pages = {65--70}",
    ),
    "Krippendorff 2011": (
        "techreport",
        "author = {Krippendorff, Klaus}",
        "title = {Computing {Krippendorff's} Alpha-Reliability}",
        "institution = {University of Pennsylvania}",
    ),
    "Lin 1989": (
        "article",
        "author = {Lin, Lawrence I-Kuei}",
        "title = {A Concordance Correlation Coefficient to Evaluate Reproducibility}",
        "journal = {Biometrics}",
        "volume = {45}, number = {1}, pages = {255--268}, doi = {10.2307/2532051}",
    ),
    "Mölder et al. 2021": (
        "article",
        r"author = {M{\"o}lder, Felix and Jablonski, Kim Philipp and Letcher, Brice and others}",
        "title = {Sustainable Data Analysis with {Snakemake}}",
        "journal = {F1000Research}",
        "volume = {10}, pages = {33}, doi = {10.12688/f1000research.29032.2}",
    ),
    "Nogueiras 2011": (
        "inproceedings",
        "author = {Nogueiras, Albino}",
        "title = {An {HMM}-Based Approach to the {INTERSPEECH} 2011 Speaker State Challenge}",
        _INTERSPEECH,
    ),
    "Pedregosa et al. 2011": (
        "article",
        r"author = {Pedregosa, Fabian and Varoquaux, Ga{\"e}l and Gramfort, Alexandre and others}",
        "title = {Scikit-learn: Machine Learning in {Python}}",
        "journal = {Journal of Machine Learning Research}",
        "volume = {12}, pages = {2825--2830}",
    ),
    "Radford et al. 2023": (
        "inproceedings",
        "author = {Radford, Alec and Kim, Jong Wook and Xu, Tao and Brockman, Greg and "
        "McLeavey, Christine and Sutskever, Ilya}",
        "title = {Robust Speech Recognition via Large-Scale Weak Supervision}",
        _ICML,
        "pages = {28492--28518}",
    ),
    "Sánchez et al. 2013": (
        "article",
        r"author = {S{\'a}nchez, Jorge and Perronnin, Florent and Mensink, Thomas and "
        "Verbeek, Jakob}",
        "title = {Image Classification with the {Fisher} Vector: Theory and Practice}",
        "journal = {International Journal of Computer Vision}",
        "volume = {105}, number = {3}, pages = {222--245}, doi = {10.1007/s11263-013-0636-x}",
    ),
    "Wagner, Lingenfelser and André 2012": (
        "inproceedings",
        r"author = {Wagner, Johannes and Lingenfelser, Florian and Andr{\'e}, Elisabeth}",
        "title = {A Frame Pruning Approach for Paralinguistic Recognition Tasks}",
        _INTERSPEECH,
    ),
    "Wilson 1927": (
        "article",
        "author = {Wilson, Edwin B.}",
        "title = {Probable Inference, the Law of Succession, and Statistical Inference}",
        "journal = {Journal of the American Statistical Association}",
        "volume = {22}, number = {158}, pages = {209--212}, doi = {10.1080/01621459.1927.10502953}",
    ),
}
_CITATION = re.compile(rf" \(({'|'.join(map(re.escape, _WORKS))})\)")


def bibtex(text: str) -> str:
    """An entry for each known work that the text cites, as in "(Holm 1979)"."""
    entries = []
    for citation in sorted(set(_CITATION.findall(text))):
        kind, *fields = _WORKS[citation]
        lines = [f"@{kind}{{{_key(citation)}", *fields, f"year = {{{citation[-4:]}}}"]
        entries.append(",\n  ".join(lines) + "\n}\n")
    return "\n".join(entries)


def with_cite_commands(latex: str) -> str:
    return _CITATION.sub(lambda found: rf"~\cite{{{_key(found[1])}}}", latex)


def _key(citation: str) -> str:
    """The first author and the year, as in `molder2021`."""
    author = unicodedata.normalize("NFD", citation.split()[0].lower())
    return re.sub("[^a-z]", "", author) + citation[-4:]
