"""The formats in which a picture can be saved. Asking needs no GL."""

from pathlib import Path

from worldbridge.base.errors import WorldbridgeError


def format_for(path: Path) -> str:
    """Pillow's name for the format that the path's ending calls for; PNG if it has none."""
    from PIL import Image

    kind = Image.registered_extensions().get(path.suffix.lower() or ".png", "")
    if kind not in Image.SAVE:
        raise WorldbridgeError(f"cannot save a {path.suffix} picture; try .png, .jpg or .webp")
    return kind
