"""The names of openSMILE's feature sets, for modules that must be quick to import."""

# Each set's number of LLDs with their deltas, and of functionals.
SET_SIZES = {
    "ComParE_2016": (130, 6373),
    **dict.fromkeys(["GeMAPS", "GeMAPSv01a", "GeMAPSv01b"], (18, 62)),
    **dict.fromkeys(["eGeMAPS", "eGeMAPSv01a", "eGeMAPSv01b"], (23, 88)),
    "eGeMAPSv02": (25, 88),
    "emobase": (52, 988),
    "IS09": (32, 384),
    "IS10": (76, 1582),
    "IS11": (118, 4368),
    "IS12": (128, 6125),
    "IS13": (130, 6373),
}
FEATURE_SETS = tuple(SET_SIZES)
PRUNABLE_SETS = ("IS12", "IS13", "ComParE_2016")
# IS11's LLDs are those of IS12 but for one band, so the workflow takes both in one pass.
JOINT_SETS, JOINT_SET = ("IS11", "IS12"), "IS11-IS12"
