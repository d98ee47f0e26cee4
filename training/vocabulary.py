"""What the default tagger can say, and where each label's evidence comes from."""

from audiotag_plugins.features.convnet.tags import TAGS

from .audioset import CLASSES

# A genre counts as right for a track of another genre in its family.
FAMILIES = [
    ("Rock", "Indie", "Punk", "Metal"),
    ("Electronic", "House", "Techno", "Trance", "Drum & Bass", "Ambient", "Lo-Fi"),
    ("Soul", "R&B", "Funk", "Disco"),
    ("Folk", "Country"),
    *((genre,) for genre in ("Pop", "Hip-Hop", "Jazz", "Blues", "Reggae", "Latin", "Classical")),
]
GENRES = [genre for family in FAMILIES for genre in family]
FAMILY_OF = {genre: family for family in FAMILIES for genre in family}
PARENT = dict.fromkeys(("House", "Techno", "Trance", "Drum & Bass"), "Electronic")
# These genres come and go within an artist's work, so the teachers point them out among their
# neighbours: the neighbours, the teachers' output, and the probability from which they mean it.
REFINED = {
    "Funk": ({"Soul", "R&B", "Disco"}, "MSD:funk", 0.2),
    "Soul": ({"R&B", "Funk", "Disco", "Blues", "Pop"}, "MSD:soul", 0.2),
    "Folk": ({"Country", "Indie", "Rock", "Pop"}, "MSD:folk", 0.2),
}
# Half of its clips come from one source, so its held-out precision flatters it.
GENRE_FLOORS = {"Lo-Fi": 0.85}

VOICES = {"male": "male vocals", "female": "female vocals", "instrumental": "instrumental"}
# Russell's quadrants in the 4Q set (happy, tense, sad, calm), and the lowest threshold. The set holds
# only clear cases, so a half would give every middling track a mood.
MOODS = {
    "energetic": (("Q1", "Q2"), 0.85),
    "calm": (("Q3", "Q4"), 0.9),
    "happy": (("Q1",), 0.65),
    "aggressive": (("Q2",), 0.7),
    "sad": (("Q3",), 0.55),
}

# Tags that only the teachers know: the mean of these outputs' logits, and the probability from
# which we take the teachers to mean it. Listeners omit most true tags, so that is far below a half.
TEACHER_TAGS = {
    "guitar": ("MTT:guitar", 0.4),
    "acoustic": ("MSD:acoustic", 0.08),
    "piano": ("MTT:piano", 0.2),
    "strings": ("MTT:strings", 0.2),
    "violin": ("MTT:violin", 0.3),
    "flute": ("MTT:flute", 0.14),
    "synthesizer": ("MTT:synth", 0.15),
    "saxophone": ("AudioSet:saxophone", 0.04),
    "orchestra": ("AudioSet:orchestra", 0.03),
    "rapping": ("AudioSet:rapping", 0.02),
    "drums": ("MTT:drums", 0.15),
    "strong beat": ("MTT:beat,MTT:beats", 0.15),
    "solo instrument": ("MTT:solo", 0.06),
    "slow": ("MTT:slow", 0.25),
    "fast": ("MTT:fast", 0.2),
    "soft": ("MTT:soft,MTT:quiet", 0.05),
    "loud": ("MTT:loud", 0.2),
    "experimental": ("MSD:experimental", 0.1),
    "danceable": ("MSD:dance", 0.2),
    "party": ("MSD:party", 0.02),
    "chill": ("MSD:chill,MSD:chillout", 0.05),
    "mellow": ("MSD:mellow", 0.04),
}
TEACHER_MOODS = ("party", "chill", "mellow")
TEACHER_OUTPUTS = [f"{name}:{tag}" for name, tags in TAGS.items() for tag in tags.split(",")]
TEACHER_OUTPUTS += [f"AudioSet:{tag}" for tag in CLASSES]
# The teachers' word for a genre, where it is not the genre's name.
TEACHER_WORDS = {"R&B": "rnb", "Drum & Bass": "drum and bass", "Lo-Fi": "chillout"}

NOT_MUSIC = "speech or noise"
EXCLUSIVE = [
    list(VOICES.values()),
    ["instrumental", "rapping"],
    ["slow", "fast"],
    ["soft", "loud"],
    ["happy", "sad", "aggressive"],
    ["acoustic", "synthesizer"],
    *(
        [quiet, lively]
        for quiet in ("calm", "mellow", "chill")
        for lively in ("energetic", "aggressive", "party")
    ),
    ["House", "Techno", "Trance", "Drum & Bass", "Ambient"],
]
