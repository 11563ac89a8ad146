"""Drawing a diagram to a file, or in a notebook."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

lazy import graphviz

from treerules import options
from treerules.errors import ExportError, OptionError, TreeRulesError, missing_extra
from treerules.export.diagram.graph import DiagramOptions, font_family, to_graphviz
from treerules.model.tree import Tree
from treerules.reading.rules import to_text
from treerules.reading.view import view_of

_FORMATS = ("svg", "png", "pdf")
_PNG_DPI = "144"
_MOST_LINES = 64
_UNASSIGNED = "\u0378\U00040000"  # a box shows its code, in four digits or six


def render(tree: Tree, path: str | os.PathLike[str], **diagram: Unpack[DiagramOptions]) -> Path:
    """Draw the tree to a .svg, .png or .pdf file, and return its path.

    It takes the options of `to_graphviz`, and uses the system's `dot` or else the `render` extra.
    The file is replaced whole or not at all.
    """
    options.of_type("path", path, (str, os.PathLike), "a file name")
    target = Path(os.fsdecode(path))
    kind = target.suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise OptionError(f"path must end in .svg, .png or .pdf, not {options.show(target.name)}.")
    graph = to_graphviz(tree, **diagram)
    if kind != "svg":  # which holds text, for its viewer's fonts to draw
        _refuse_letters_without_a_font(graph.source, diagram.get("font"))
    picture = draw(graph, kind)
    try:
        _write_whole(target.resolve(), picture)
    except (OSError, ValueError) as fault:
        reason = getattr(fault, "strerror", fault)
        raise ExportError(f"Cannot write {str(target)!r}: {reason}.") from fault
    return target


def _refuse_letters_without_a_font(source: str, font: str | None) -> None:
    """Graphviz draws such a letter as a box, of the same size as for a code that has no letter."""
    letters = sorted(filter(str.isalpha, set(re.sub(r'tooltip="[^"]*"', "", source))))
    style = {"fontname": font_family(font), "fontsize": "500", "shape": "plain"}
    sample = graphviz.Digraph(node_attr=style)
    for index, letter in enumerate([*_UNASSIGNED, *letters]):
        sample.node(str(index), letter)
    # Its plain format has a line for each node, in order: node name x y width height ...
    lines = map(bytes.split, draw(sample, "plain").splitlines())
    sizes = [words[4:6] for words in lines if words[0] == b"node"]
    boxes, sizes = sizes[: len(_UNASSIGNED)], sizes[len(_UNASSIGNED) :]
    absent = [letter for letter, size in zip(letters, sizes, strict=True) if size in boxes]
    if absent == letters:
        raise ExportError(
            "No font is installed, so every letter would be drawn as a box. Install one (apt "
            "install fontconfig fonts-liberation), or write an .svg."
        )
    if absent:
        raise ExportError(
            f"No installed font has the character {absent[0]!r}. Install one, such as Noto Sans "
            "CJK, and name it in font=; or write an .svg, which is drawn with its viewer's fonts."
        )


def _write_whole(target: Path, content: bytes) -> None:
    draft = target.with_name(f".treerules-{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def draw(graph: Any, kind: str) -> bytes:
    if kind == "png":
        graph.attr(dpi=_PNG_DPI)
    try:
        return bytes(graph.pipe(format=kind, quiet=True))
    except graphviz.ExecutableNotFound:
        return _draw_with_extra(graph.source, kind)
    except (graphviz.CalledProcessError, OSError) as fault:
        raise ExportError(f"Graphviz could not draw the tree: {fault}") from fault


def _draw_with_extra(source: str, kind: str) -> bytes:
    try:
        import pygraphviz
    except ImportError:
        raise missing_extra(
            "render",
            "Drawing needs Graphviz: either its `dot` program on PATH (apt install graphviz, "
            "brew install graphviz or winget install graphviz) or the pygraphviz package",
        ) from None
    try:
        return bytes(pygraphviz.AGraph(string=source).draw(format=kind, prog="dot"))
    except (OSError, ValueError) as fault:
        raise ExportError(f"Graphviz could not draw the tree: {fault}") from fault


def display_bundle(tree: Tree) -> dict[str, str]:
    """The tree as text and, where something can draw, as a picture."""
    lines = to_text(tree).split("\n")
    if (hidden := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES:] = [f"... and {hidden:,} more lines, which to_text(tree) gives"]
        lines += view_of(tree).closing_lines(exact=False)
    bundle = {"text/plain": "\n".join([repr(tree), *lines])}
    with suppress(TreeRulesError):
        bundle["image/svg+xml"] = draw(to_graphviz(tree), "svg").decode()
    return bundle
