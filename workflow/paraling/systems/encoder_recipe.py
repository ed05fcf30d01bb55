"""A pretrained encoder as the front end, with its sets of layers as a grid axis."""

from typing import Any

from paraling.settings.systems import SvmSettings
from paraling.systems.candidates import Brief
from paraling.systems.stage import Stage


def encoder_front_ends(system: SvmSettings, brief: Brief) -> list[tuple[dict[str, Any], Stage]]:
    """Each set of layers reads its part of one extraction of them all."""
    from paraling.features.encoder_source import describe_encoder

    folder = brief.base / str(system.encoder)
    model = str(folder.resolve() if folder.is_dir() else system.encoder)
    source = describe_encoder(model)
    layer_sets = [sorted(set(layers)) for layers in system.layers or _default_sets(source.layers)]
    needed = sorted({layer for layers in layer_sets for layer in layers})
    source.check_layers(needed)
    settings = {"model": model, "revision": source.revision}
    whole = Stage("encoder", settings | {"layers": needed})
    return [
        (
            {"layers": " ".join(map(str, layers))},
            whole
            if layers == needed
            else Stage("encoder", settings | {"layers": layers}, reuses=whole),
        )
        for layers in layer_sets
    ]


def _default_sets(depth: int) -> list[list[int]]:
    """Layers 3 to 8 of 12. Later ones serve the training task, and keep little of the voice."""
    return [[*range(max(1, depth // 4), round(2 * depth / 3) + 1)]]
