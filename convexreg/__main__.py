"""The `convexreg` command, which `python -m convexreg` also runs."""

import gc

from convexreg.cli import main


def run() -> int:
    # The libraries make many lasting objects, and sweeping them, as they load and again at exit,
    # slows a short command.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
