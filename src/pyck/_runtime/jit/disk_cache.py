"""Compiled kernels on disk. No failure here is an error: it only costs a compilation."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterator

MAX_BYTES = 256 << 20

# Entries, and the temporary files of writers that were killed. Nothing else is ever deleted.
_OUR_FILES = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16}\.tmp)?")
_BLOCK_BYTES = 4096
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> str:
    """Named for its user, so that several can share one PYCK_CACHE_DIR."""
    root = os.environ.get("PYCK_CACHE_DIR", "")
    if not root:
        caches = os.environ.get("XDG_CACHE_HOME", "")
        root = os.path.join(caches if os.path.isabs(caches) else "~/.cache", "pyck")
    return os.path.join(os.path.expanduser(root), f"kernels-{os.geteuid()}")


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()


def load(key: str) -> bytes | None:
    """None if the entry is missing or corrupt."""
    try:
        with _private_folder() as directory, open(_open(directory, key, os.O_RDONLY), "rb") as file:
            checksum, image = file.read(_CHECKSUM_BYTES), file.read(MAX_BYTES)
            if not image or checksum != _checksum(key, image):
                return None
            with contextlib.suppress(OSError):
                os.utime(file.fileno())  # Eviction goes by this time.
            return image
    except OSError:
        return None


def store(key: str, image: bytes) -> None:
    """Readers see the whole entry or none. A crash may tear it, which the checksum reveals."""
    temporary = f"{key}.{os.urandom(8).hex()}.tmp"
    with contextlib.suppress(OSError):
        os.makedirs(folder(), 0o700, exist_ok=True)
        with _private_folder() as directory:
            try:
                with open(_open(directory, temporary, os.O_WRONLY | os.O_CREAT), "wb") as file:
                    file.write(_checksum(key, image) + image)
                os.replace(temporary, key, src_dir_fd=directory, dst_dir_fd=directory)
            except BaseException:
                _delete(directory, temporary)
                raise
            _evict(directory)


def _checksum(key: str, image: bytes) -> bytes:
    return hashlib.sha256(key.encode() + image).digest()


@contextlib.contextmanager
def _private_folder() -> Iterator[int]:
    """Entries are code that we run, so nobody else may be able to write them."""
    path = folder()
    directory = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(directory)
        if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError(f"another user can write to {path}")
        yield directory
    finally:
        os.close(directory)


def _open(directory: int, name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=directory)


def _delete(directory: int, name: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(name, dir_fd=directory)


def _evict(directory: int) -> None:
    """Deletes the least recently used entries until the rest fit."""
    entries = []
    for name in filter(_OUR_FILES.fullmatch, os.listdir(directory)):
        with contextlib.suppress(OSError):  # Another process may be evicting too.
            status = os.lstat(name, dir_fd=directory)
            entries.append((status.st_mtime_ns, max(status.st_size, _BLOCK_BYTES), name))
    total = 0
    for _, size, name in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES:
            _delete(directory, name)
