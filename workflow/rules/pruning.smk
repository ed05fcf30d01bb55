# The frame pruning paper.


use rule job as fit_fisher with:
    """Fisher's axes."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/fit_fisher/{job}.state",
    log:
        "logs/fit_fisher/{job}.log",


use rule job as fit_kmeans with:
    """Clusters of the training frames on those axes."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/fit_kmeans/{job}.state",
    log:
        "logs/fit_kmeans/{job}.log",


use rule job as make_masks with:
    """The homogeneous clusters, and the frames to keep."""
    input:
        frames=flow.reads("frames"),
    output:
        "work/make_masks/{job}.parquet",
        "work/make_masks/{job}.state",
    log:
        "logs/make_masks/{job}.log",


use rule job as train_svm with:
    """An SVM on the training clips, pooled here if they are pruned, and its scores on devel."""
    input:
        frames=flow.reads("frames"),
        masks=flow.reads("masks"),
        vectors=flow.reads("vectors"),
        scores=flow.reads("scores"),
    output:
        "work/train_svm/{job}.parquet",
    log:
        "logs/train_svm/{job}.log",
