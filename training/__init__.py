"""The recipe for the built-in network and the default tagger; see README.md."""

# It switches off onnxruntime's telemetry, which works only before any stage has loaded onnxruntime.
from audiotag_plugins.features.convnet import runtime  # noqa: F401
