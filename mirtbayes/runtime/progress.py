"""Progress on stderr, for work that turns out to be long."""

from typing import Any

from tqdm import tqdm


def progress_bar(description: str, show: bool | None, total: int | None = None, **options: Any) -> tqdm:
    """With `show` None, it appears only on a terminal."""
    return tqdm(
        desc=description, total=total, disable=None if show is None else not show, delay=1, leave=False, **options
    )
