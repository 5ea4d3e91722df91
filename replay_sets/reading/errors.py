from models_registry.wire.text import storable


class Unreadable(Exception):
    """The file is refused. Only `detail` may quote the file, so only `message` is ever stored."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(storable(f"{message} {detail}".strip()))
        self.message, self.detail = message, detail

    def at(self, place: str) -> "Unreadable":
        return Unreadable(f"{place}: {self.message}", self.detail)


class LeftOut(Exception):
    """A row is sound but makes no prompt. Rows are counted by this exception's text."""
