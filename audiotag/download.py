"""Downloads one file, with progress. It appears whole and checked, or not at all."""

import logging
from dataclasses import dataclass
from pathlib import Path

from audiotag.errors import AudiotagError, describe
from audiotag.plugin import Progress, no_progress

TIMEOUT_S = 30
CHUNK_BYTES = 1 << 18
MEGABYTE = 1_000_000


@dataclass
class _Bar:
    """What pooch expects of a progress bar."""

    stage: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, n_bytes: int) -> None:
        self.done = min(self.done + n_bytes, self.total) if self.total else self.done + n_bytes
        self.progress(self.stage, self.done // MEGABYTE, self.total // MEGABYTE)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def download(url: str, target: Path, *, sha256: str | None = None, progress: Progress = no_progress) -> Path:
    """Fetch `url` as `target`, unless that is there already with the right checksum."""
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.WARNING)
    bar = _Bar(f"Downloading {target.name} (MB)", progress)
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=CHUNK_BYTES, timeout=TIMEOUT_S)
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)
    except (requests.ConnectionError, requests.Timeout) as error:
        raise AudiotagError(f"cannot reach {url}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise AudiotagError(f"the download of {url} broke off") from error
    except requests.HTTPError as error:
        raise AudiotagError(f"cannot download {url}: {str(error).partition(' for url')[0]}") from error
    except OSError as error:
        raise AudiotagError(f"cannot download {url}: {describe(error)}") from error
    except ValueError as error:
        raise AudiotagError(f"{url} does not have the expected checksum") from error
    return target
