"""The tool and resource that the small Python servers offer."""

from typing import Any

import anyio

LONGEST_DELAY_MS = 5000


async def repeat(text: str, delay_ms: int = 0) -> str:
    """Repeats the text after a delay."""
    await anyio.sleep(min(max(delay_ms, 0), LONGEST_DELAY_MS) / 1000)
    return text


def greeting() -> str:
    """A fixed text."""
    return "Good day."


def offer_on(server: Any) -> None:
    """Every release of both frameworks has these two decorators."""
    server.tool()(repeat)
    server.resource("notes://greeting")(greeting)
