"""YAMNet as a teacher. It learnt from AudioSet's videos, so it knows music that musicnn never heard."""

from pathlib import Path

import numpy as np

from audiotag_plugins.features.convnet import yamnet
from audiotag_plugins.features.convnet.mel import BINS
from audiotag_plugins.features.convnet.pull import YAMNET_FILE
from audiotag_plugins.features.convnet.runtime import Network

# The classes that the student learns by name, as many as musicnn has tags, and their places among the 521.
CLASSES = {
    "speech": 0, "singing": 24, "choir": 25, "rapping": 31, "electric guitar": 136, "acoustic guitar": 138,
    "banjo": 142, "piano": 148, "organ": 150, "orchestra": 179, "brass": 180, "violin": 186, "cello": 188,
    "flute": 191, "saxophone": 192, "harmonica": 203, "accordion": 204, "pop": 211, "hip-hop": 212,
    "rock": 214, "metal": 215, "punk": 216, "rock and roll": 219, "rnb": 221, "soul": 222, "reggae": 223,
    "country": 224, "swing": 225, "bluegrass": 226, "funk": 227, "folk": 228, "jazz": 230, "disco": 231,
    "classical": 232, "opera": 233, "electronic": 234, "house": 235, "techno": 236, "dubstep": 237,
    "drum and bass": 238, "dance": 240, "ambient": 241, "trance": 242, "latin": 243, "salsa": 244,
    "blues": 246, "new age": 248, "gospel": 254, "ska": 258, "indie": 260,
}  # fmt: skip


class Yamnet:
    """A patch of its spectrum -> the mean logits of CLASSES, then the root of the mean embedding."""

    def __init__(self, layers: list[yamnet.Layer]) -> None:
        self._network = Network(yamnet.to_onnx(layers), BINS)
        rows = list(CLASSES.values())
        self._kernel, self._bias = layers[-1].kernel[rows], layers[-1].bias[rows]

    @classmethod
    def load(cls, folder: Path) -> Yamnet:
        return cls(yamnet.read_layers((folder / YAMNET_FILE).read_bytes()))

    def __call__(self, spectrum: np.ndarray) -> np.ndarray:
        embedding = self._network.run(spectrum, "embedding")
        return np.append(self._kernel @ embedding + self._bias, np.sqrt(embedding))  # its tails are long
