"""Reads RocketMQ's JSON dialect, in which any value can be a map key."""

import json
import re
from typing import Any

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")


def object_key(**fields: Any) -> tuple[tuple[str, Any], ...]:
    """The dict key that `loads` makes of an object key with these fields."""
    return tuple(sorted(fields.items()))


def loads(data: bytes | str) -> Any:
    """Like json.loads. Bare integer keys stay ints; object keys become `object_key`s."""
    reader = _Reader(data.decode() if isinstance(data, bytes) else data)
    value = reader.value()
    if reader.peek():
        raise ValueError(f"text follows the value at {reader.at}")
    return value


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self) -> str:
        if space := _SPACE.match(self.text, self.at):
            self.at = space.end()
        return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def expect(self, mark: str) -> None:
        if not self.take(mark):
            raise ValueError(f"expected {mark!r} at {self.at} of {self.text!r}")

    def value(self) -> Any:
        if self.take("{"):
            return self.members()
        if self.take("["):
            return self.items()
        value, self.at = _DECODER.raw_decode(self.text, self.at)
        return value

    def members(self) -> dict[Any, Any]:
        members: dict[Any, Any] = {}
        while not self.take("}"):
            if members:
                self.expect(",")
            key = self.value()
            self.expect(":")
            members[object_key(**key) if isinstance(key, dict) else key] = self.value()
        return members

    def items(self) -> list[Any]:
        items: list[Any] = []
        while not self.take("]"):
            if items:
                self.expect(",")
            items.append(self.value())
        return items
