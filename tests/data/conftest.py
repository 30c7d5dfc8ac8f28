import pytest

from posteriori.data.files import TableFile


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return TableFile(path, **options)

    return save
