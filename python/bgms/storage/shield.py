"""A file on which no call fails, for HDF5 to write to.

After a failed write HDF5 cannot close its file, and later crashes the process. So what the disk
refuses is kept in memory, and the error is raised like an interrupt: outside HDF5, at the next
`interrupts.deliver`. The writer stops there, so that little ever piles up.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bgms import interrupts


class Shield(io.RawIOBase):
    """Stands between HDF5 and a `file` that is empty at first. It needs `interrupts.deferred`."""

    def __init__(self, file: io.RawIOBase) -> None:
        self._file, self._position, self._size = file, 0, 0
        self._has_failed = False
        # The position and the bytes of each write since the first failure.
        self._unwritten: list[tuple[int, bytes]] = []

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def write(self, buffer: Any) -> int:
        content = rest = memoryview(buffer).cast("B")
        with self._postponing_failure():
            self._file.seek(self._position)
            while rest and not self._has_failed:
                rest = rest[self._file.write(rest) :]
        if self._has_failed:
            self._unwritten.append((self._position, bytes(content)))
        self._position += len(content)
        self._size = max(self._size, self._position)
        return len(content)

    def readinto(self, buffer: Any) -> int:
        target, start = memoryview(buffer).cast("B"), self._position
        target[:] = bytes(len(target))
        with self._postponing_failure():
            self._file.seek(start)
            self._file.readinto(target)
        for position, content in self._unwritten:
            low, high = max(position, start), min(position + len(content), start + len(target))
            if low < high:
                target[low - start : high - start] = content[low - position : high - position]
        length = max(min(len(target), self._size - start), 0)
        self._position += length
        return length

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        with self._postponing_failure():
            self._file.truncate(self._size)
        return self._size

    @contextmanager
    def _postponing_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._has_failed:
                interrupts.raise_later(error)
            self._has_failed = True
