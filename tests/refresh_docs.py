"""Regenerate the manual's pictures, printed output and reference: python tests/refresh_docs.py"""

import contextlib
import shutil
import tempfile
from pathlib import Path

from support import pages

if __name__ == "__main__":
    pages.REFERENCE.write_text(pages.reference(), "utf-8")
    for page in pages.PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page.write_text(text := pages.with_fresh_output(page), "utf-8")
            for picture in Path().glob("*.png"):
                if f"images/{picture}" in text:
                    shutil.copy(picture, pages.ROOT / "docs" / "images")
