"""`cartfill embed`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cartfill.cli.options import Config, check_writable
from cartfill.settings import load_settings


def embed(
    edges: Annotated[Path, Argument(help="A file of `a b` or `a b weight` lines.")],
    out: Annotated[Path, Option(help="The .npz file to write, with `ids` and `vectors`.")],
    config: Config = None,
    picture: Annotated[
        Path | None, Option("--map", help="Also draw a 2-D map, as .png, .svg or .pdf.")
    ] = None,
    labels: Annotated[
        Path | None, Option(exists=True, help="`node label` lines that colour the map.")
    ] = None,
) -> None:
    """Embed any weighted graph with SDNE."""
    settings = load_settings(config)
    check_writable(out, picture)
    from cartfill_training.graph_embedding.embedding import Embedding

    if picture:
        from cartfill_training.graph_embedding.picture import (
            check_picture_path,
            draw_map,
            read_labels,
        )

        check_picture_path(picture)
    embedding = Embedding.fit(edges, settings)
    embedding.save(out)
    print("Wrote {:,} vectors of {} dimensions to {}".format(*embedding.vectors.shape, out))
    if picture:
        named = read_labels(labels, embedding.ids) if labels else [None] * len(embedding.ids)
        draw_map(embedding.vectors, embedding.ids, named, picture, settings.seed)
