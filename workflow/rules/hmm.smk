# The HMM paper.


use rule job as fit_codebook with:
    """A grown codebook: the first, or the one that all states share."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/fit_codebook/{job}.state",
    log:
        "logs/fit_codebook/{job}.log",


use rule job as fit_projection with:
    """The LDA of stacked frames."""
    input:
        frames=flow.reads("frames"),
        models=flow.reads("models"),
    output:
        "work/fit_projection/{job}.state",
    log:
        "logs/fit_projection/{job}.log",


use rule job as train_ubm with:
    """The universal background model."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/train_ubm/{job}.state",
    log:
        "logs/train_ubm/{job}.log",


use rule job as train_hmm with:
    """The class models, and their scores on devel."""
    input:
        frames=flow.reads("frames"),
        models=flow.reads("models"),
    output:
        "work/train_hmm/{job}.parquet",
    log:
        "logs/train_hmm/{job}.log",


use rule job as fit_frame_ratios with:
    """Frame ratios from HMMs that have not seen the speaker."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/fit_frame_ratios/{job}.state",
    log:
        "logs/fit_frame_ratios/{job}.log",
