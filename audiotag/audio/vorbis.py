"""Corrections to the times that FFmpeg gives the packets of Ogg Vorbis."""

import itertools
from collections.abc import Iterator

import av

BLOCK_SIZES_OFFSET = 28
"""In the identification header."""


def padding_ticks(packet: av.Packet[av.AudioStream]) -> int:
    """The part of the last packet's length that lies past the end of the audio."""
    if not packet.has_sidedata("skip_samples"):
        return 0
    return int.from_bytes(bytes(packet.get_sidedata("skip_samples"))[4:8], "little")


def retimed(packets: Iterator[av.Packet[av.AudioStream]]) -> Iterator[av.Packet[av.AudioStream]]:
    """After a seek, the first page can be dated up to a second late. Time then jumps back to the truth."""
    head: list[av.Packet[av.AudioStream]] = []
    for packet in packets:
        if head and packet.pts is not None and packet.pts <= (head[-1].pts or 0):
            tick = packet.pts
            for early in reversed(head):
                early.pts = early.dts = tick = tick - (early.duration or 0)
            return itertools.chain(head, [packet], packets)
        head.append(packet)
        if packet.pos != head[0].pos:
            break
    return itertools.chain(head, packets)


def overlap_ticks(packet: av.Packet[av.AudioStream], stream: av.AudioStream) -> int:
    """How much of a short block's length is the tail of a long block before it."""
    headers = stream.codec_context.extradata or b""
    if not packet.size or bytes(packet)[0] & 2 or (start := headers.find(b"\x01vorbis")) < 0:
        return 0
    short_ticks = 2 ** (headers[start + BLOCK_SIZES_OFFSET] & 15) // 2
    return max(0, (packet.duration or 0) - int(short_ticks))
