import json
from types import SimpleNamespace

import pytest

from hedgerow.files.source import read
from hedgerow.tables.reading import Reading


@pytest.fixture
def load(tmp_path):
    """Saves text or bytes under a name, and returns all that the reader makes of the file."""

    def load(content, name="table.csv", **reading):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        notes = []
        blocks = list(read(Reading(str(path), **reading), notes.append))
        values = [value for block in blocks for value in block.values]
        return SimpleNamespace(
            keys=[key.decode() for block in blocks for key in block.keys],
            values=values,
            lines=[int(line) for block in blocks for line in block.lines],
            bad=[row.detail for block in blocks for row in block.bad_rows],
            notes="\n".join(notes),
            losses=[json.loads(value).get("losses") for value in values if value.startswith(b'{"losses":')],
        )

    return load
