"""The front ends that describe clips for the controls and the report, and serve no system."""

from paraling.parts.contract import Cost, Part

RECORDING_MEASURES = Part(
    "recording_measures",
    "paraling.features.recording:RecordingMeasures",
    takes="audio",
    gives="vectors",
    given=("sample_rate",),
    cost=Cost(0.5, clip_ms=2),
    offered=False,
    rule="measure_clips",
)
VOICE_MEASURES = Part(
    "voice_measures",
    "paraling.features.voice_measures:VoiceMeasures",
    takes="audio",
    gives="vectors",
    libraries=("opensmile",),
    cost=Cost(clip_ms=55),
    offered=False,
    rule="measure_clips",
)
