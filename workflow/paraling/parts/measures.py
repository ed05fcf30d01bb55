"""The front ends that describe clips for the controls and the report, and serve no system."""

from paraling.parts.contract import Part

RECORDING_MEASURES = Part(
    "recording_measures",
    "paraling.features.recording:RecordingMeasures",
    takes="audio",
    gives="vectors",
    given=("sample_rate",),
    offered=False,
    rule="measure_clips",
)
VOICE_MEASURES = Part(
    "voice_measures",
    "paraling.features.voice_measures:VoiceMeasures",
    takes="audio",
    gives="vectors",
    libraries=("opensmile",),
    offered=False,
    rule="measure_clips",
)
