"""Features: from audio to frames."""
