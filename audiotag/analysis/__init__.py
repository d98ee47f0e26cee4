"""From files to frames: the one path that every command shares."""
