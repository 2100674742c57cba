"""The `convexreg` command, which `python -m convexreg` also runs."""

import gc

from convexreg.cli import main


def run() -> int:
    # The libraries make a million lasting objects. Sweeping them, as they load and again at exit,
    # takes a sixth of a short command.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
