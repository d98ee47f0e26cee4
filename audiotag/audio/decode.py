"""The one decoder: a file's true length, its identity, and its audio whole or in windows.

No header's length is trusted, a bad packet costs only itself, and memory does not depend on length.
"""

import contextlib
import functools
import gc
import hashlib
import itertools
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import av
import numpy as np

from audiotag.audio import vorbis
from audiotag.audio.mono import Mono, Resampler, mono_blocks, resample_excerpt
from audiotag.errors import FileError, describe
from audiotag.plugin import FloatArray

# Containers that hold their own audio. FFmpeg would also follow playlists to other files and hosts.
FORMATS = "aac,aiff,ape,asf,au,caf,dsf,flac,iff,matroska,mov,mp3,mpc,mpc8,ogg,tak,tta,w64,wav,wv"
BLOCK_S = 20.0
LEAD_IN_S = 0.2
"""A lossy decoder needs this much audio after a seek before its output is exact."""
LEAD_OUT_S = 0.01
"""The resampler looks less far ahead than this."""
ONSET_BLOCK_S = 0.1
SHORT_S = 36
"""A file that claims no more is measured by reading all its packets, which also yields its identity."""
LONGEST_SEEK_S = 1e6
SEEK_STEP_S = 1800
HEARTBEAT_PACKETS = 500
LONGEST_PACKET_S = 600
SAMPLED_PLACES = 4
SAMPLED_BYTES = 16_384
OGG_PAGE_BYTES = 65_307

Trail = list[tuple[float, int, int]]
"""What was decoded: each stretch's start in seconds, its number of packets, and their CRC."""
Packets = Iterator["av.Packet[av.AudioStream]"]


class Source:
    """An open audio file. Use it in a `with` block. `heartbeat` is called as long as reading gets on."""

    def __init__(self, path: str | os.PathLike[str], heartbeat: Callable[[], None] = lambda: None) -> None:
        self._heartbeat = heartbeat
        self.path = os.fspath(path)
        self.trail: Trail = []
        self._open()

    def _open(self) -> None:
        try:
            if not os.path.getsize(self.path):
                raise FileError(self.path, "the file is empty")
            # An absolute path, or FFmpeg takes "Live: 1976.mp3" for a protocol.
            self._container = av.open(os.path.abspath(self.path), options={"format_whitelist": FORMATS})
        except OSError as error:
            raise FileError(self.path, describe(error)) from error
        except av.FFmpegError as error:
            raise FileError(self.path, "not audio, or too damaged to open") from error
        stream = self._container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or not stream.codec_context or not stream.time_base:
            self._container.close()
            raise FileError(self.path, "holds no audio that can be decoded")
        stream.codec_context.thread_count = 1
        self._stream = stream
        self._tick_s = float(stream.time_base)
        self._origin = stream.start_time or 0
        self._claimed_s = (stream.duration or 0) * self._tick_s
        self._is_ogg_vorbis = (self._container.format.name, stream.codec_context.name) == ("ogg", "vorbis")
        self._at_start = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._container.close()

    def _rewind(self) -> None:
        """Reopening is exact in every format, which seeking to zero is not."""
        if not self._at_start:
            self._container.close()
            self._open()

    def _seek(self, time_s: float) -> bool:
        self._at_start = False
        try:
            self._container.seek(self._origin + int(time_s / self._tick_s), stream=self._stream)
        except av.FFmpegError:
            return False
        return True

    def _packets(self) -> Packets:
        retime = self._is_ogg_vorbis and not self._at_start
        self._at_start = False
        return vorbis.retimed(self._demux()) if retime else self._demux()

    def _demux(self) -> Packets:
        # A file that is cut off or changes format midway ends there.
        with contextlib.suppress(av.FFmpegError, IndexError):
            for count, packet in enumerate(self._container.demux(self._stream), 1):
                if count % HEARTBEAT_PACKETS == 0:
                    self._heartbeat()
                yield packet

    def _ticks(self, packet: av.Packet[av.AudioStream]) -> int:
        """An Ogg page that ends early gives its last packet a negative length, which wraps around."""
        ticks = (packet.duration or 0) - (self._is_ogg_vorbis and vorbis.padding_ticks(packet))
        return ticks if 0 <= ticks * self._tick_s < LONGEST_PACKET_S else 0

    def _packets_from(self, time_s: float) -> Packets:
        """From the packet that holds this moment. In an Ogg, a seek lands up to a second earlier."""
        if time_s <= 0:
            self._rewind()
            return self._packets()
        if not self._seek(time_s):
            return iter(())
        tick, packets = self._origin + time_s / self._tick_s, self._packets()
        first: list[av.Packet[av.AudioStream]] = []
        for packet in packets:
            if packet.pts is None or packet.pts > tick:
                return itertools.chain(first, [packet], packets)
            first = [packet]
        return iter(first)

    def _frames(self, start_s: float = 0.0) -> Iterator[av.AudioFrame]:
        packets = self._packets_from(start_s)
        decode = self._stream.codec_context.decode
        stretch, crc = len(self.trail), 0
        self.trail.append((start_s, 0, crc))
        for count, packet in enumerate(packets, 1):
            crc = zlib.crc32(packet, crc)
            self.trail[stretch] = start_s, count, crc
            try:
                yield from decode(packet)
            except av.FFmpegError:
                continue

    def holds(self, trail: Trail) -> bool:
        """Whether this file has the very packets of an earlier `trail`. Nothing is decoded."""
        for start_s, count, expected in sorted(trail, reverse=True):  # rewinding drops an MP3's seek index
            crc = 0
            for packet in itertools.islice(self._packets_from(start_s), count):
                crc = zlib.crc32(packet, crc)
            if crc != expected:
                return False
        return True

    def _is_chained_ogg(self) -> bool:
        """Seeks land in the wrong link of a chain, whose last page has another serial number."""
        if self._container.format.name != "ogg":
            return False
        with open(self.path, "rb") as file:
            first = file.read(18)
            file.seek(max(0, os.path.getsize(self.path) - OGG_PAGE_BYTES))
            last = b"".join(file.read().rpartition(b"OggS\0")[1:])
        return first[14:18] != last[14:18]

    @functools.cached_property
    def _seekable_length_s(self) -> float | None:
        """Where the last packet ends; None if seeking cannot be relied on."""
        # Seeking in an MP3 reads all that lies before, which can take minutes on a network drive.
        for time_s in range(SEEK_STEP_S, int(min(self._claimed_s, LONGEST_SEEK_S)), SEEK_STEP_S):
            self._seek(time_s)
            self._heartbeat()
        if self._is_chained_ogg() or not (
            self._seek(max(0, self._claimed_s - 1)) or self._seek(LONGEST_SEEK_S)
        ):
            return None
        ends = (packet.pts + self._ticks(packet) for packet in self._packets() if packet.pts is not None)
        end = max(ends, default=None)
        return None if end is None else (end - self._origin) * self._tick_s

    @property
    def seekable(self) -> bool:
        """Whether `window` can be used."""
        return self._seekable_length_s is not None

    @property
    def duration_s(self) -> float:
        """The length of the packets that are really there."""
        return (self._claimed_s > SHORT_S and self._seekable_length_s) or self._survey[1]

    def _digest(self) -> hashlib._Hash:
        codec = self._stream.codec_context
        return hashlib.sha256(f"{codec.name} {codec.sample_rate} {codec.layout.nb_channels}".encode())

    @functools.cached_property
    def _survey(self) -> tuple[str, float]:
        self._rewind()
        digest, ticks, previous = self._digest(), 0, b""
        for packet in self._packets():
            if packet.size:
                digest.update(previous)
                previous = bytes(packet)
                ticks += self._ticks(packet)
        digest.update(previous[:256])  # the rest of the last packet can run into a trailing tag
        return digest.hexdigest()[:32], ticks * self._tick_s

    def _tagged_delay_ticks(self) -> int:
        """What FFmpeg skips at the start of an MP3 only because iTunes left a comment that says so."""
        field = f"{round(self._origin * self._tick_s * self._stream.codec_context.sample_rate):08X}"
        comments = (text for key, text in self._container.metadata.items() if "comment-iTunSMPB" in key)
        return self._origin if any(text.upper().split()[1:2] == [field] for text in comments) else 0

    def identity(self, *, sampled: bool = False) -> str:
        """A hash of the encoded audio, which tags and names do not change.

        With `sampled`, of its length and a few packets, which costs next to nothing on a long track.
        An edit can leave that the same: `holds` tells whether it touched what was heard.
        Taggers store these, so the choice of packets must never change.
        """
        if not (sampled and self.seekable):
            return self._survey[0]
        digest, delay = self._digest(), self._tagged_delay_ticks()
        length_s = (round(self.duration_s / self._tick_s) + delay) * self._tick_s
        digest.update(f"{length_s:.2f}".encode())
        for place in range(SAMPLED_PLACES):
            time_s = length_s * (place + 0.5) / SAMPLED_PLACES
            self._seek(time_s - delay * self._tick_s)
            first_tick, data = self._origin - delay + time_s / self._tick_s, b""
            for packet in self._packets():
                tick = (packet.pts or 0) + (
                    self._is_ogg_vorbis and vorbis.overlap_ticks(packet, self._stream)
                )
                data += bytes(packet) if tick >= first_tick else b""
                if len(data) >= SAMPLED_BYTES:
                    break
            if len(set(data[:SAMPLED_BYTES:16])) < 64:
                return self._survey[0]  # silence here says nothing about the rest
            digest.update(data)
        return digest.hexdigest()[:32]

    @functools.cached_property
    def onset_s(self) -> float:
        """The time of the first audible sample; the end, if there is none."""
        with Source(self.path, self._heartbeat) as start:  # rewinding this one drops an MP3's seek index
            start.trail = self.trail
            time_s, frames = start._frames_from(0)
            for block in mono_blocks(frames, ONSET_BLOCK_S):
                if (onset := block.first_audible()) is not None:
                    return time_s + onset / block.rate_hz
                time_s += len(block.samples) / block.rate_hz
        return time_s

    def blocks(self, rates_hz: Sequence[int], from_onset: Sequence[bool] = ()) -> Iterator[list[FloatArray]]:
        """Decode from the start, once, and yield each stretch as mono at each of the rates.

        `from_onset` says for each of them whether it begins at the first audible sample.
        """
        resamplers = [
            Resampler(rate_hz, from_onset=trimmed)
            for rate_hz, trimmed in zip(rates_hz, from_onset or [False] * len(rates_hz), strict=True)
        ]
        decoded = False
        for block in mono_blocks(self._frames(), BLOCK_S):
            decoded = True
            yield [resampler.push(block) for resampler in resamplers]
        if not decoded:
            raise FileError(self.path, "holds no audio that can be decoded")
        yield [resampler.push(None) for resampler in resamplers]

    def _frames_from(self, start_s: float) -> tuple[float, Iterator[av.AudioFrame]]:
        """From the frame that holds this moment, and the time at which that begins."""
        frames = self._frames(start_s - LEAD_IN_S * self._stream.codec_context.codec.lossy)
        for first in frames:
            first_s = (first.time or 0) - self._origin * self._tick_s
            if first_s + first.samples / first.sample_rate > start_s:
                return first_s, itertools.chain([first], frames)
        return start_s, frames

    def window(self, start_s: float, n_samples: int, rate_hz: int) -> FloatArray:
        """Mono audio from `start_s`, by seeking. Shorter than asked where the file ends or is damaged."""
        gc.collect(1)  # surround sound needs a converter, which is a reference cycle that holds megabytes
        first_s, frames = self._frames_from(start_s)
        skip_s = max(0, start_s - first_s)
        pieces: list[FloatArray] = [np.empty(0, np.float32)]
        for samples, own_rate_hz in mono_blocks(frames, skip_s + n_samples / rate_hz + LEAD_OUT_S):
            pieces.append(
                resample_excerpt(Mono(samples[round(skip_s * own_rate_hz) :], own_rate_hz), rate_hz)
            )
            skip_s = 0
            if sum(map(len, pieces)) >= n_samples:
                break
        return np.concatenate(pieces)[:n_samples]

    def excerpt(self, start_s: float, length_s: float | None, rate_hz: int) -> FloatArray:
        """As `window`, but decodes from the start where seeking is unsafe. A length of None is to the end."""
        n_samples = None if length_s is None else round(length_s * rate_hz)
        if n_samples is not None and self.seekable:
            return self.window(start_s, n_samples, rate_hz)
        pieces, to_skip = [], round(start_s * rate_hz)
        for (block,) in self.blocks([rate_hz]):
            pieces.append(block[to_skip:].copy())
            to_skip = max(0, to_skip - len(block))
            if n_samples is not None and sum(map(len, pieces)) >= n_samples:
                break
        return np.concatenate(pieces)[:n_samples]


def load(
    path: str | os.PathLike[str], rate_hz: int, *, start_s: float = 0.0, length_s: float | None = None
) -> FloatArray:
    """A file, or a stretch of it, as (n_samples,) mono float32."""
    with Source(path) as source:
        return source.excerpt(start_s, length_s, rate_hz)
