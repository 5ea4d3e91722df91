"""A message's two shapes: Standard Webhooks' JSON, and a Slack post."""

import html
import json
from dataclasses import dataclass, field
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone
from django.utils.text import Truncator

from common.addresses import public_url

SLACK_LENGTH = 2000
# Mattermost and Discord take Slack's format, but find mentions and links in plain words too.
# A zero-width space breaks those up.
DEFUSED = str.maketrans({"@": "@\u200b", "]": "]\u200b"})


@dataclass(frozen=True)
class Message:
    text: str
    path: str
    data: dict[str, Any] = field(default_factory=dict)

    def body(self, event: str, *, slack: bool) -> str:
        url = public_url(self.path)
        if slack:
            text = html.escape(Truncator(self.text).chars(SLACK_LENGTH), quote=False)
            text = " ".join(text.translate(DEFUSED).split())
            return json.dumps({"text": f"{text}\n{url}", "mrkdwn": False, "unfurl_links": False})
        data = {"text": self.text, "url": url, **self.data}
        payload = {"type": event, "timestamp": timezone.now(), "data": data}
        return json.dumps(payload, cls=DjangoJSONEncoder)
