"""musicnn's own tags as a tagger: its 50 outputs under their own names, with nothing fitted."""

from audiotag import registry
from audiotag.learning.tagger import Head, Label, Tagger
from audiotag.learning.vectors import Vectorizer

THRESHOLD = 0.25  # listeners leave most true tags out, so these networks rarely reach a half

# In the order of the outputs.
TAGS = {
    "MSD": "rock,pop,alternative,indie,electronic,female vocalists,dance,00s,alternative rock,jazz,beautiful,"
    "metal,chillout,male vocalists,classic rock,soul,indie rock,mellow,electronica,80s,folk,90s,chill,"
    "instrumental,punk,oldies,blues,hard rock,ambient,acoustic,experimental,female vocalist,guitar,hip-hop,"
    "70s,party,country,easy listening,sexy,catchy,funk,electro,heavy metal,progressive rock,60s,rnb,"
    "indie pop,sad,house,happy",
    "MTT": "guitar,classical,slow,techno,strings,drums,electronic,rock,fast,piano,ambient,beat,violin,vocal,"
    "synth,female,indian,opera,male,singing,vocals,no vocals,harpsichord,loud,quiet,flute,woman,male vocal,"
    "no vocal,pop,soft,sitar,solo,man,classic,choir,voice,new age,dance,male voice,female vocal,beats,harp,"
    "cello,no voice,weird,country,metal,female voice,choral",
}
GENRES = (
    "rock,pop,alternative,indie,electronic,dance,alternative rock,jazz,metal,chillout,classic rock,soul,"
    "indie rock,electronica,folk,punk,oldies,blues,hard rock,ambient,experimental,hip-hop,country,"
    "easy listening,funk,electro,heavy metal,progressive rock,rnb,indie pop,house,classical,techno,opera,"
    "new age"
)
MOODS = ("mellow", "chill", "party", "sad", "happy")


def _label(tag: str) -> Label:
    if tag in GENRES.split(","):
        return Label("R&B" if tag == "rnb" else tag.title(), "genre", THRESHOLD)
    return Label(tag, "mood" if tag in MOODS else "other", THRESHOLD)


def own_tagger(net: str) -> Tagger:
    """`net` is a full name, such as MSD_vgg."""
    vectorizer = Vectorizer.build([registry.feature(f"convnet:net={net},output=tags")])
    labels = [_label(tag) for tag in TAGS[net.partition("_")[0]].split(",")]
    head = Head(vectorizer, registry.model("passthrough"), {}, "presence", labels)
    return Tagger(net, [head], info={"description": f"The 50 tags of {net}, uncalibrated"})
