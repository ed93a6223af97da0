"""Start the `lift` command."""

import ctypes
import gc
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h


def reuse_freed_memory() -> None:
    """A quarter of one photo's time goes on fresh pages, unless glibc keeps freed ones, in one heap for all threads."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**28)


def main() -> None:
    # NumPy and OpenCV each start BLAS threads that lift never uses, and whose spinning delays the first photo.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] != ["serve"]:  # a server should give memory back
        reuse_freed_memory()
    gc.disable()  # imports make many objects and no garbage
    from lift.imaging.strips import MAX_THREADS, core_count
    from lift.runtime.model import open_ahead

    if sys.stdout and sys.stderr:  # or the model's file would take a closed stream's number
        open_ahead(min(core_count(), MAX_THREADS))  # on another core, while the rest is imported
    from lift.cli.main import main as run

    gc.freeze()
    gc.enable()
    run()


if __name__ == "__main__":
    main()
