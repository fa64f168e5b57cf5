"""Incremental XML parsing that expands no entity."""

from collections.abc import Collection, Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse
from xml.parsers import expat

from weakgraph.bench.utils.errors import InputError


def read_namespace(file: IO[bytes], root_name: str) -> str:
    """Return the root element's namespace, and rewind `file`. Reject entities and other root elements."""

    def reject_entity(name: str, *_: object) -> None:
        raise InputError(f"It declares the XML entity {name!r}. Entities are not expanded; remove it.")

    tags: list[str] = []
    parser = expat.ParserCreate(namespace_separator="}")
    parser.EntityDeclHandler = reject_entity
    parser.StartElementHandler = lambda tag, _: tags.append(tag)
    # Declarations precede the root element.
    while not tags:
        chunk = file.read(1 << 16)
        parser.Parse(chunk, not chunk)
    file.seek(0)
    namespace, _, name = tags[0].rpartition("}")
    if name != root_name:
        raise InputError(f"Its root element is <{name}>, not <{root_name}>.")
    return namespace


def iterate_elements(
    file: IO[bytes], namespace: str, names: Collection[str]
) -> Iterator[tuple[str, Element, list[Element]]]:
    """Yield each complete element in `names` with its name and ancestors, then remove it from the tree."""
    name_of_tag = {f"{{{namespace}}}{name}" if namespace else name: name for name in names}
    ancestors: list[Element] = []
    for event, element in iterparse(file, ("start", "end")):
        if event == "start":
            ancestors.append(element)
            continue
        ancestors.pop()
        if name := name_of_tag.get(element.tag):
            yield name, element, ancestors
            ancestors[-1].remove(element)
