"""Fetching a public corpus once, into the user's cache."""

import gzip
import os
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

import platformdirs

from spkphon.corpora.options import Download
from spkphon.errors import fault
from spkphon.files import replacing
from spkphon.hashing import digest


def _unpack(archive: Path, folder: Path) -> None:
    """Writes only inside the folder."""
    if zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")


def fetch(download: Download) -> Path:
    """The folder of clips."""
    import pooch
    import requests

    cache = Path(os.environ.get("SPKPHON_DOWNLOADS") or platformdirs.user_cache_path("spkphon") / "corpora")
    unpacked = cache / digest(download.url, download.sha256)
    if not unpacked.is_dir():
        pooch.get_logger().setLevel("WARNING")
        by_hand = "Try again, or fetch it yourself and give its folder of clips with --corpus"
        try:
            checksum = download.sha256 and f"sha256:{download.sha256}"
            archive = Path(pooch.retrieve(download.url, checksum, path=cache, progressbar=True))
        except requests.RequestException as error:
            raise fault(download.url, f"the download failed ({type(error).__name__})", by_hand) from None
        except ValueError as error:
            raise fault(download.url, f"the download was refused ({str(error).split(':')[0]})", by_hand) from None
        try:
            with replacing(unpacked) as draft:
                _unpack(archive, draft)
        except tarfile.TarError, zipfile.BadZipFile, zlib.error, gzip.BadGzipFile, EOFError, KeyError:
            remedy = "Delete it to fetch it again, or unpack it yourself and give its folder of clips with --corpus"
            raise fault(archive, f"the archive from {download.url} is damaged or unsafe", remedy) from None
        archive.unlink()
    return unpacked / download.folder
