"""Read the next part of a table and format the last one while the present one is predicted.

Arrow does most of both, and lets go of the GIL. One helper thread keeps up with them, and a second
would only take turns with the thread that predicts.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager


def read_ahead[T](helper: Executor, parts: Iterator[T]) -> Iterator[T]:
    """The same parts, and any error in its own place among them."""
    part = next(parts, None)
    while part is not None:
        coming = helper.submit(next, parts, None)
        yield part
        part = coming.result()


@contextmanager
def written_behind[**P](
    helper: Executor, text_of: Callable[P, bytes], write: Callable[[bytes], object]
) -> Iterator[Callable[P, None]]:
    """A function that starts on a text, which the next call or the end of the block writes.

    The caller's thread writes, so that a signal still ends a command whose pipe is full.
    """
    pending: list[Future[bytes]] = []

    def start(*arguments: P.args, **keywords: P.kwargs) -> None:
        pending.append(helper.submit(text_of, *arguments, **keywords))
        if len(pending) > 1:
            write(pending.pop(0).result())

    yield start
    for last in pending:
        write(last.result())
