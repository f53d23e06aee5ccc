"""The commands that look after what is kept on disk: PropBank's frames and the cache."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from annotary.cli.app import Json, app
from annotary.cli.progress import say
from annotary.cli.report import print_cache
from annotary.errors import InputError
from annotary.lexicon.download import RELEASE, download_frames
from annotary.models.cache import Cache


@app.command()
def frames(
    target: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="Save them here.")
    ] = Path("propbank-frames.zip"),
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="Fetch them from here.")
    ] = RELEASE,
) -> None:
    """Download PropBank's frame files (CC BY-SA 4.0), for the roles task."""
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{target} cannot be written. Name a file in a folder that exists.")
    say(f"Saved {download_frames(target, url):,} rolesets. Use them with --frames {target}")


@app.command()
def cache(
    action: Annotated[
        Literal["show", "prune"], typer.Argument(metavar="[show|prune]", show_default=False)
    ] = "show",
    *,
    path: Annotated[
        Path | None, typer.Option("--cache", metavar="PATH", help="If not the usual one.")
    ] = None,
    days: Annotated[
        float | None,
        typer.Option("--older-than", metavar="DAYS", min=0, help="Prune these replies; 0 for all."),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="SPEC", help="Prune only this model's.")
    ] = None,
    json: Json = False,
) -> None:
    """Show what the cache holds, or prune it."""
    if (action == "prune") != (days is not None or model is not None):
        raise InputError(
            "To remove replies, give prune with --older-than DAYS, --model SPEC or both."
        )
    if path and not path.exists():
        raise InputError(f"There is no cache at {path}. Check the path.")
    with closing(Cache(path)) as store:
        if action == "prune":
            say(f"Removed {store.prune(days or 0, model):,} replies.")
        print_cache(store.describe(), json)
