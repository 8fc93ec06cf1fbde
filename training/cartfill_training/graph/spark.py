"""Counting the pairs on a Spark cluster."""

import tempfile
import uuid
from pathlib import Path

from pyarrow import fs

from cartfill.errors import CartfillError
from cartfill.settings.training import SparkSettings


def run_on_spark(query: str, lines: Path, edges: Path, settings: SparkSettings) -> None:
    """Run `query` over the Parquet files in `lines`, and leave its result in `edges`."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise CartfillError('engine = "spark" needs the extra: pip install ".[spark]"') from None

    builder = SparkSession.builder.appName("cartfill").master(settings.master)
    options = {"spark.ui.showConsoleProgress": "false"} | settings.options
    base = settings.work_dir or tempfile.gettempdir()
    base = base if "://" in base else str(Path(base).resolve())
    shared = f"{base.rstrip('/')}/cartfill-{uuid.uuid4().hex}"
    files, path = fs.FileSystem.from_uri(shared)
    files.create_dir(f"{path}/lines")
    try:
        fs.copy_files(str(lines), f"{path}/lines", destination_filesystem=files)
        # Hadoop's name for the scheme that Arrow calls s3.
        address = shared.replace("s3://", "s3a://", 1)
        with builder.config(map=options).getOrCreate() as session:
            session.read.parquet(f"{address}/lines").createOrReplaceTempView("lines")
            session.sql(query).write.parquet(f"{address}/edges")
        edges.mkdir()
        fs.copy_files(f"{path}/edges", str(edges), source_filesystem=files)
    except Exception as error:  # Spark's errors cross from Java as many unrelated types.
        raise CartfillError(f"Spark failed: {' '.join(str(error).split())[:300]}") from error
    finally:
        files.delete_dir(path)
