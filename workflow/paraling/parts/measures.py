"""The front ends that describe clips for the controls and the report, and serve no system."""

from dataclasses import replace

from paraling.parts.contract import Part
from paraling.parts.front_ends import SMILE_FUNCTIONALS

RECORDING_MEASURES = Part(
    "recording_measures",
    "paraling.features.recording:RecordingMeasures",
    takes="audio",
    gives="vectors",
    given=("sample_rate",),
    offered=False,
    rule="measure_clips",
)
VOICE_MEASURES = replace(SMILE_FUNCTIONALS, name="voice_measures", rule="measure_clips")
