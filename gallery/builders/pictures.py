"""Draws the sample pictures of the Django projects, into which this file is copied."""

import math
from io import BytesIO

from PIL import Image, ImageColor, ImageDraw


def landscape(size, colour, number, kind):
    """Return a file of this kind with hills and a sun, placed differently for each number."""
    width, height = size
    base = ImageColor.getrgb(colour)

    def shade(white):
        return tuple(round(part + (255 - part) * white) for part in base)

    picture = Image.new("RGB", size, shade(0.75))
    draw = ImageDraw.Draw(picture)
    draw.circle((width * (0.25 + number * 0.17 % 0.5), height * 0.38), height * 0.09, shade(0.97))
    for row, white in enumerate((0.45, 0.2, 0)):
        ridge = [
            (
                x,
                height
                * (0.52 + row * 0.11 + 0.05 * math.sin(x / width * (7 - row) + number + 2 * row)),
            )
            for x in range(0, width + 10, 10)
        ]
        draw.polygon([*ridge, (width, height), (0, height)], shade(white))
    file = BytesIO()
    picture.save(file, kind)
    return file
