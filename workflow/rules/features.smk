# From audio to frames, and from frames to one vector for each clip.


use rule job as extract_lld with:
    """openSMILE's low-level descriptors, one row per frame."""
    input:
        audio=flow.reads("audio"),
    output:
        "work/extract_lld/{job}.parquet",
    log:
        "logs/extract_lld/{job}.log",


use rule job as extract_functionals with:
    """Functionals straight from audio, where no later part needs the frames."""
    input:
        audio=flow.reads("audio"),
    output:
        "work/extract_functionals/{job}.parquet",
    log:
        "logs/extract_functionals/{job}.log",


use rule job as extract_encoder with:
    """A pretrained encoder's vectors, or its frames if a later part needs them."""
    input:
        audio=flow.reads("audio"),
    output:
        "work/extract_encoder/{job}.parquet",
    log:
        "logs/extract_encoder/{job}.log",


use rule job as extract_features with:
    """The frames or vectors of a table or of an installed front end."""
    input:
        audio=flow.reads("audio"),
    output:
        "work/extract_features/{job}.parquet",
    log:
        "logs/extract_features/{job}.log",


use rule job as measure_clips with:
    """Each recording's properties for the controls, or a sample's eGeMAPS measures."""
    input:
        audio=flow.reads("audio"),
    output:
        "work/measure_clips/{job}.parquet",
    log:
        "logs/measure_clips/{job}.log",


use rule job as compute_functionals with:
    """One vector per clip, from all its frames."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/compute_functionals/{job}.parquet",
    log:
        "logs/compute_functionals/{job}.log",


use rule job as fit_fisher_vectors with:
    """Gaussian mixtures of the training frames."""
    input:
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
    output:
        "work/fit_fisher_vectors/{job}.state",
    log:
        "logs/fit_fisher_vectors/{job}.log",


use rule job as fit_features with:
    """An installed part that learns from the training clips' frames."""
    input:
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
    output:
        "work/fit_features/{job}.state",
    log:
        "logs/fit_features/{job}.log",
