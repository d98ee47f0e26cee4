"""Registers the datasets of labelled music."""

from audiotag.plugin import DatasetSpec, hookimpl

OWN_DATA = "Your own files and labels"
DATASETS = {
    "csv": ("csv:Csv", "A table of paths and labels", OWN_DATA),
    "folder": ("folder:Folder", "One subfolder for each label", OWN_DATA),
    "library": ("library:Library", "Your music, labelled by the genres already in its tags", OWN_DATA),
    "gtzan": (
        "gtzan:Gtzan",
        "1,000 clips in 10 genres; downloads 1.2 GB unless --data is given",
        "Tzanetakis and Cook (2002); commercial music with no stated licence. "
        "Filtered split: Kereliuk and Sturm. Artists: Sturm (2014)",
    ),
    "homburg": (
        "homburg:Homburg",
        "1,886 clips in 9 genres; needs --data",
        "Homburg and others, TU Dortmund; on the terms of its download page",
    ),
    "magnatagatune": (
        "magnatagatune:MagnaTagATune",
        "25,863 clips with 188 tags, present or not; needs --data",
        "Law and von Ahn (2009), with music from Magnatune; on the terms of its download page",
    ),
    "majorminer": (
        "majorminer:MajorMiner",
        "About 2,600 clips with how often players gave each tag; needs --data",
        "Mandel and Ellis (2008); no public download is known",
    ),
}


@hookimpl
def audiotag_datasets() -> list[DatasetSpec]:
    return [
        DatasetSpec(name=name, target=f"{__package__}.{target}", description=description, credit=credit)
        for name, (target, description, credit) in DATASETS.items()
    ]
