"""Checks an XML file before a library parses the whole of it."""

import io

from lxml import etree

from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.text_size import check_words
from worldbridge.cache.settings import Limits


def check_xml(data: bytes, limits: Limits) -> None:
    """Refuses XML that is too large, or whose entities could expand or name other files."""
    check_words(data, limits)
    limits.check("model_values", data.count(b"<"), "it has {} tags")
    events = etree.iterparse(io.BytesIO(data), events=("start",), resolve_entities=False)
    try:
        _, root = next(events)
    except etree.XMLSyntaxError as error:
        raise AssetError(f"its XML is damaged: {error}") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise AssetError("its XML declares entities, which Worldbridge does not expand")
