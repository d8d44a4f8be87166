"""A file or a folder that appears under its name whole and on the disk, or not at all."""

import contextlib
import ctypes
import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pyck._cli.stored import naming
from pyck._cli.text import show_size

_MOST_LINKS = 40  # As in Linux.
_UNSUPPORTED = (errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, errno.EISDIR, errno.EPERM)


def check(name: str, source: os.stat_result, force: bool) -> None:
    """Raises unless the name is free, or is that of a file which may be replaced."""
    if not os.path.basename(name) or os.path.isdir(name):
        raise ValueError(f"the output must name a file, but {name!r} is a folder")
    with contextlib.suppress(FileNotFoundError):
        existing = os.stat(name)  # Also finds a name that is too long, before the work.
        if os.path.samestat(existing, source):
            raise ValueError(f"the output, {name}, is the input file: give it another name")
        if not stat.S_ISREG(existing.st_mode):
            raise ValueError(f"the output, {name}, is not a regular file")
    if not force and os.path.lexists(name):
        raise _exists(name)


@contextlib.contextmanager
def whole_file(name: str, size: int, force: bool) -> Iterator[int]:
    """The descriptor of a new file of that size, which gets its name if the block succeeds.

    Until then it has none, so that the kernel frees it however the process ends. Where the file
    system cannot do that it has a temporary name, which only SIGKILL or a crash leaves behind.
    """
    path, final = _behind_links(name)
    temporary = _temporary_name()
    with contextlib.ExitStack() as stack:
        with naming(name):
            folder = os.open(path, os.O_PATH | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            stack.callback(_remove, temporary, folder)
            descriptor, current = _create(temporary, folder)
            stack.callback(os.close, descriptor)
            with contextlib.suppress(OSError):  # A file that is replaced lends its permissions.
                os.fchmod(descriptor, os.stat(final, dir_fd=folder).st_mode & 0o777)
        reserve(descriptor, size, name)

        yield descriptor

        with naming(name):
            os.fsync(descriptor)
            if not _link(current, final, folder):
                if not force and os.path.lexists(os.path.join(path, final)):
                    raise _exists(name)
                if current != temporary:
                    os.link(current, temporary, dst_dir_fd=folder)
                os.replace(temporary, final, src_dir_fd=folder, dst_dir_fd=folder)
        # Some folders cannot be opened or synchronised, and the output is whole either way.
        with contextlib.suppress(OSError):
            stack.callback(os.close, readable := os.open(".", os.O_RDONLY, dir_fd=folder))
            os.fsync(readable)


def check_folder(
    name: str, source: str, inputs: Iterable[str], is_replaced: Callable[[Path], bool], force: bool
) -> None:
    """Raises unless the name is free, or is that of a folder which may be replaced.

    `is_replaced` says whether the new folder has something in place of a file of the old one.
    """
    folder = Path(os.path.realpath(name))
    if not name or folder.is_relative_to(os.path.realpath(source)):
        raise ValueError(f"the output, {name!r}, must lie outside the input, {source}")
    with naming(name):
        os.stat(folder.parent)
        try:
            held = os.listdir(folder)
        except FileNotFoundError:
            return
    if any(Path(os.path.realpath(each)).is_relative_to(folder) for each in (source, *inputs)):
        raise ValueError(f"the output, {name}, holds files of the input: give it another name")
    if folder.is_mount() or folder == Path.cwd():
        raise ValueError(f"the output, {name}, is in use as a folder: name a new one within it")
    with naming(name):
        if (lost := _first_lost(folder, Path(), is_replaced)) is not None:
            raise ValueError(
                f"the output, {name}, holds {str(lost)!r}, which would be lost: name a new folder"
            )
    if held and not force:
        raise _exists(name)


def _first_lost(folder: Path, within: Path, is_replaced: Callable[[Path], bool]) -> Path | None:
    for path in sorted((folder / within).iterdir()):
        own = within / path.name
        if path.is_dir() and not path.is_symlink():
            if lost := _first_lost(folder, own, is_replaced):
                return lost
        elif not is_replaced(own):
            return own
    return None


@contextlib.contextmanager
def whole_folder(name: str, force: bool) -> Iterator[Path]:
    """A new folder, which trades its temporary name for this one if the block succeeds."""
    final = Path(os.path.realpath(name))
    new, old = final.with_name(_temporary_name()), final.with_name(_temporary_name())
    try:
        with naming(name):
            new.mkdir()
        yield new

        with naming(name):
            for path in (*new.rglob("*"), new):
                _synchronise(path)
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(final, new)  # A folder that is replaced lends its permissions.
                if any(final.iterdir()):
                    if not force:
                        raise _exists(name)
                    final.rename(old)
            new.rename(final)
        with contextlib.suppress(OSError):
            _synchronise(final.parent)
    finally:
        if os.path.lexists(old) and not os.path.lexists(final):
            old.rename(final)
        for path in (new, old):
            shutil.rmtree(path, ignore_errors=True)


def _synchronise(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _temporary_name() -> str:
    return f"pyck-{secrets.token_hex(8)}.partial"


def _behind_links(name: str) -> tuple[str, str]:
    """The folder and the name that a write would reach, as cp follows symbolic links.

    The kernel resolves the folder, as it did for `check`. realpath would take `missing/../in.npy`
    for a file that `check` never saw.
    """
    path = name
    for _ in range(_MOST_LINKS):
        if not os.path.islink(path):
            return os.path.dirname(path) or ".", os.path.basename(path)
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), name)


def _exists(name: str) -> ValueError:
    return ValueError(f"{name} exists: add --force to replace it")


def _create(temporary: str, folder: int) -> tuple[int, str]:
    """The descriptor, and a path to link it by."""
    if os.path.isdir("/proc/self/fd"):
        try:
            descriptor = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666, dir_fd=folder)
            return descriptor, f"/proc/self/fd/{descriptor}"
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    return os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o666, dir_fd=folder), temporary


def reserve(descriptor: int, size: int, name: str) -> None:
    """Finds a full disk before the work. posix_fallocate might write every block to do so."""
    fallocate = ctypes.CDLL(None, use_errno=True).fallocate
    if fallocate(descriptor, 0, ctypes.c_int64(0), ctypes.c_int64(size)) != 0:
        code = ctypes.get_errno()
        if code not in _UNSUPPORTED:
            raise OSError(code, f"cannot reserve {show_size(size)}: {os.strerror(code)}", name)


def _link(current: str, final: str, folder: int) -> bool:
    """False if the name is taken, or if the file system has no hard links."""
    try:
        os.link(current, final, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError as error:
        if error.errno not in (errno.EEXIST, *_UNSUPPORTED):
            raise
        return False
    return True


def _remove(name: str, folder: int) -> None:
    with contextlib.suppress(OSError):
        os.unlink(name, dir_fd=folder)
