"""Earlier formats, each brought up to the next. A step changes its document in place."""

from typing import Any


def _from_version_1(document: dict[str, Any]) -> None:
    """Version 2 states each column's type. All its other new keys are optional."""
    features = document.get("features")
    for record in features if isinstance(features, list) else ():
        if isinstance(record, dict):
            record["type"] = "number" if record.get("categories") is None else "category"


MIGRATIONS = {1: _from_version_1}
