import pytest

from cartfill.settings import Settings
from cartfill_training.ingest.orders.reading import inspect_orders


@pytest.fixture
def inspect(tmp_path):
    """Saves each text or bytes as a file, and inspects them together."""

    def of_files(*contents, suffix=".csv", currency=None, **orders):
        paths = [tmp_path / f"orders{at or ''}{suffix}" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return inspect_orders(paths, Settings(currency=currency, orders=orders))

    return of_files
