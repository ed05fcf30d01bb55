# A job is {corpus}/{setting}/{shard}, or {corpus}/{task}/{phase}/{setting}/{fold} where it
# depends on the fold.


rule extract_lld:
    """openSMILE's low-level descriptors, one row per frame."""
    input:
        flow.of("extract_lld").inputs,
    output:
        "work/extract_lld/{job}.parquet",
    log:
        "logs/extract_lld/{job}.log",
    priority: flow.of("extract_lld").priority
    group:
        flow.of("extract_lld").group
    conda:
        flow.environment
    resources:
        **flow.of("extract_lld").resources,
    params:
        **flow.of("extract_lld").params,
    run:
        flow.run(params, conda_env)


rule extract_functionals:
    """openSMILE's own functionals, straight from audio."""
    input:
        flow.of("extract_functionals").inputs,
    output:
        "work/extract_functionals/{job}.parquet",
    log:
        "logs/extract_functionals/{job}.log",
    priority: flow.of("extract_functionals").priority
    group:
        flow.of("extract_functionals").group
    conda:
        flow.environment
    resources:
        **flow.of("extract_functionals").resources,
    params:
        **flow.of("extract_functionals").params,
    run:
        flow.run(params, conda_env)


rule extract_encoder:
    """A pretrained encoder's frames."""
    input:
        flow.of("extract_encoder").inputs,
    output:
        "work/extract_encoder/{job}.parquet",
    log:
        "logs/extract_encoder/{job}.log",
    priority: flow.of("extract_encoder").priority
    group:
        flow.of("extract_encoder").group
    conda:
        flow.environment
    resources:
        **flow.of("extract_encoder").resources,
    params:
        **flow.of("extract_encoder").params,
    run:
        flow.run(params, conda_env)


rule compute_functionals:
    """One vector per clip, from all its frames or from those that a mask keeps."""
    input:
        flow.of("compute_functionals").inputs,
    output:
        "work/compute_functionals/{job}.parquet",
    log:
        "logs/compute_functionals/{job}.log",
    group:
        flow.of("compute_functionals").group
    conda:
        flow.environment
    resources:
        **flow.of("compute_functionals").resources,
    params:
        **flow.of("compute_functionals").params,
    run:
        flow.run(params, conda_env)


rule fit_fisher_vectors:
    """A Gaussian mixture of the training frames, and each clip's gradients."""
    input:
        flow.of("fit_fisher_vectors").inputs,
    output:
        "work/fit_fisher_vectors/{job}.parquet",
        "work/fit_fisher_vectors/{job}.state",
    log:
        "logs/fit_fisher_vectors/{job}.log",
    group:
        flow.of("fit_fisher_vectors").group
    conda:
        flow.environment
    resources:
        **flow.of("fit_fisher_vectors").resources,
    params:
        **flow.of("fit_fisher_vectors").params,
    run:
        flow.run(params, conda_env)
