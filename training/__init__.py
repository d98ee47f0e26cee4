"""The recipe for the built-in network and the default tagger; see README.md."""
