"""The names of openSMILE's feature sets, for modules that must be quick to import."""

FEATURE_SETS = (
    "ComParE_2016",
    "GeMAPS",
    "GeMAPSv01a",
    "GeMAPSv01b",
    "eGeMAPS",
    "eGeMAPSv01a",
    "eGeMAPSv01b",
    "eGeMAPSv02",
    "emobase",
    "IS09",
    "IS10",
    "IS11",
    "IS12",
    "IS13",
)

PRUNABLE_SETS = ("IS12", "IS13", "ComParE_2016")
