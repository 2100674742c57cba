"""Read the next part of a table and format the last one while the present one is predicted.

Arrow does most of both, and lets go of the GIL. Neither runs more than one part away.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager


def read_ahead[T](parts: Iterator[T]) -> Iterator[T]:
    """The same parts, and any error in its own place among them."""
    part = next(parts, None)
    with ThreadPoolExecutor(1) as reader:
        while part is not None:
            coming = reader.submit(next, parts, None)
            yield part
            part = coming.result()


@contextmanager
def written_behind[**P](
    text_of: Callable[P, bytes], write: Callable[[bytes], object]
) -> Iterator[Callable[P, None]]:
    """A function that starts on a text, which the next call or the end of the block writes.

    The caller's thread writes, so that a signal still ends a command whose pipe is full.
    """
    pending: list[Future[bytes]] = []

    def start(*arguments: P.args, **keywords: P.kwargs) -> None:
        pending.append(formatter.submit(text_of, *arguments, **keywords))
        if len(pending) > 1:
            write(pending.pop(0).result())

    with ThreadPoolExecutor(1) as formatter:
        yield start
        for last in pending:
            write(last.result())
