"""Messages for users, kept as a template and its values so that the web app can translate them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Message:
    """An English template with `%(name)s` placeholders. The values never hold personal data."""

    template: str
    values: Mapping[str, str | int] = field(default_factory=dict)

    def render(self, translate: Callable[[str], str] = str) -> str:
        return translate(self.template) % self.values


class InputError(Exception):
    """The user's files or settings cannot be used; the message names the cause and the fix."""

    def __init__(self, template: str, **values: str | int) -> None:
        self.message = Message(template, values)
        super().__init__(self.message.render())
