"""YAMNet's converter, on a small network of its kind in a TensorFlow Lite file."""

import dataclasses
import hashlib
import zipfile

import flatbuffers
import numpy as np
import pytest
import tflite
from numpy.testing import assert_allclose
from scipy import signal, special

from audiotag import registry
from audiotag.testing import check_plugin
from audiotag_plugins.features.convnet import mel, pull, yamnet
from audiotag_plugins.features.convnet.weights import pulled_path

RNG = np.random.default_rng(0)
BANK = RNG.random((8, mel.BINS), np.float32) ** 8
# Each layer: its operator, the shape of its 8-bit kernel, the axis of its scales, and its output's shape.
LAYERS = [
    ("CONV_2D", (4, 3, 3, 1), 0, (1, 48, 4, 4)),
    ("DEPTHWISE_CONV_2D", (1, 3, 3, 4), 3, (1, 48, 4, 4)),
    ("FULLY_CONNECTED", (5, 4), 0, (1, 5)),
]
KERNELS = [RNG.integers(-127, 128, shape, np.int8) for _, shape, _, _ in LAYERS]
SCALES = [RNG.uniform(0.002, 0.01, shape[axis]).astype("f4") for _, shape, axis, _ in LAYERS]
BIASES = [RNG.integers(100, 400, len(scales), np.int32) for scales in SCALES]


@pytest.fixture(scope="module")
def contents():
    builder, tensors, buffers, steps, codes = flatbuffers.Builder(), [], [], [], []

    def table(kind, **fields):
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                fields[name] = builder.CreateNumpyVector(value)
            elif isinstance(value, list):
                builder.StartVector(4, len(value), 4)
                for offset in reversed(value):
                    builder.PrependUOffsetTRelative(offset)
                fields[name] = builder.EndVector()
        getattr(tflite, f"{kind}Start")(builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(builder, value)
        return builder.EndObject()

    def tensor(array, scales=None, axis=0):
        fields = {"Type": getattr(tflite.TensorType, array.dtype.name.upper()), "Buffer": len(buffers)}
        if scales is not None:
            fields["Quantization"] = table("QuantizationParameters", Scale=scales, QuantizedDimension=axis)
        buffers.append(table("Buffer", Data=array.ravel().view(np.uint8)))
        tensors.append(table("Tensor", Shape=np.int32(array.shape), **fields))
        return len(tensors) - 1

    def step(name, inputs, shape):
        code, output = getattr(tflite.BuiltinOperator, name), tensor(np.zeros(shape, "f4"))
        steps.append(
            table("Operator", OpcodeIndex=len(codes), Inputs=np.int32(inputs), Outputs=np.int32([output]))
        )
        codes.append(table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=code))
        return output

    spectrum = tensor(np.zeros((96, mel.BINS), "f4"))
    last = step("FULLY_CONNECTED", [spectrum, tensor(BANK), tensor(np.full(8, 0.001, "f4"))], (96, 8))
    last = step("LOG", [last], (1, 96, 8, 1))
    for (name, _, axis, shape), kernel, scales, bias in zip(LAYERS, KERNELS, SCALES, BIASES, strict=True):
        last = step(name, [last, tensor(kernel, scales, axis), tensor(bias, scales)], shape)
    graph = table("SubGraph", Tensors=tensors, Operators=steps)
    builder.Finish(table("Model", OperatorCodes=codes, Subgraphs=[graph], Buffers=buffers))
    return bytes(builder.Output())


@pytest.fixture
def pulled(contents):
    pulled_path("yamnet").write_bytes(yamnet.to_onnx(yamnet.read_layers(contents)))


def by_hand(audio):
    """The embedding of one piece, with TensorFlow's padding: the odd row and column go at the end."""
    frames = np.lib.stride_tricks.sliding_window_view(audio, 400)[::160][:96]
    image = np.log(np.abs(np.fft.rfft(frames * signal.get_window("hann", 400), 512)) @ BANK.T + 0.001)
    embedding = []
    for channel in range(4):
        maps = signal.correlate(np.pad(image, (0, 1)), KERNELS[0][channel, :, :, 0], "valid")[::2, ::2]
        maps = ((maps + BIASES[0][channel]) * SCALES[0][channel]).clip(0, 6)
        maps = signal.correlate(maps, KERNELS[1][0, :, :, channel], "same")
        embedding.append(((maps + BIASES[1][channel]) * SCALES[1][channel]).clip(0, 6).mean())
    return embedding


def test_it_agrees_with_scipy_on_four_overlapping_pieces(pulled, groove):
    pieces = np.array([by_hand(groove[160 * start :]) for start in (0, 67, 134, 202)])
    embedding, tags = (registry.feature(f"convnet:net=yamnet{o}").impl for o in ("", ",output=tags"))
    assert_allclose(embedding.extract(groove)[0], pieces.mean(axis=0), rtol=1e-3)
    expected = special.expit((pieces @ KERNELS[2].T + BIASES[2]) * SCALES[2]).mean(axis=0)
    assert_allclose(tags.extract(groove)[0], expected, rtol=1e-3)
    assert embedding.frame_rate_hz == pytest.approx(1 / 3, rel=0.01)


def test_it_keeps_the_contract(pulled):
    check_plugin("feature", "convnet:net=yamnet")


def test_it_is_pulled_from_a_file_that_is_also_a_zip(contents, tmp_path, monkeypatch):
    file = tmp_path / "renamed.tflite"
    file.write_bytes(contents)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("classes.txt", "Music")
    pinned = dataclasses.replace(
        pull.PUBLISHED["yamnet"],
        sha256={pull.YAMNET_FILE: hashlib.sha256(file.read_bytes()).hexdigest()},
        probe=pull.probe(yamnet.to_onnx(yamnet.read_layers(contents)), mel.BINS),
    )
    monkeypatch.setitem(pull.PUBLISHED, "yamnet", pinned)
    pull.pull("yamnet", file, print)
    assert registry.feature("convnet:net=yamnet").impl.size == 4
