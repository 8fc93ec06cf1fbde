"""How the widget looks, as the owner has set it in the console."""

from typing import Annotated, Literal

from pydantic import Field

from cartfill.domain.section import Section


class Look(Section):
    accent: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#1f6b4a"
    rows: Annotated[int, Field(ge=1, le=10)] = 4
    position: Literal["above", "below"] = "above"
    measure: Literal["", "consent", "always"] = ""
    text: dict[
        Literal["away", "reached", "items", "companions", "add"],
        Annotated[str, Field(max_length=200)],
    ] = Field(default_factory=dict)

    @property
    def on_accent(self) -> str:
        """Black or white, whichever reads better on the accent."""
        red, green, blue = ((byte / 255) ** 2.2 for byte in bytes.fromhex(self.accent[1:]))
        return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 else "#fff"
