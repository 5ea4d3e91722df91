"""Signed attempts at deliveries. The HTTP client is slow to import, so import this late."""

from dataclasses import dataclass

import aiohttp
import httpx
from django.utils import timezone
from standardwebhooks import Webhook as Signer

from common import outbound, sealing
from judging.models import Delivery
from models_registry.wire.text import storable

# Standard Webhooks asks for 15 to 30 seconds. Only the start of a refusal is ever read.
LIMITS = outbound.Limits(seconds=15, most_bytes=2**16)
EXCERPT = 200  # bytes of a refusal that go in the log


@dataclass(frozen=True)
class Outcome:
    status: int | None = None
    error: str = ""
    retry_after: float = 0


async def send(delivery: Delivery) -> Outcome:
    """It must come with its webhook."""
    hook, now, message_id = delivery.webhook, timezone.now(), str(delivery.message_id)
    url, secret = sealing.unseal(hook.sealed_url), sealing.unseal(hook.sealed_secret)
    if not (url and secret):
        return Outcome(error="Unseat's secret key has changed. Add this webhook again.")
    headers = {
        "content-type": "application/json",
        "accept-encoding": "identity",
        "user-agent": "unseat",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(secret).sign(message_id, now, delivery.body),
    }
    try:
        async with (
            outbound.connect() as http,
            outbound.request(
                http, "POST", url, LIMITS, content=delivery.body, headers=headers
            ) as response,
        ):
            return await _outcome(response)
    except TimeoutError:
        return Outcome(error=f"No answer within {LIMITS.seconds:g} seconds.")
    except Exception as error:  # whatever a receiver does, the attempt is recorded
        if isinstance(error.__cause__, aiohttp.ClientConnectorError):
            return Outcome(error=f"Could not connect: {error.__cause__.os_error}")
        # The text of the others may quote the address, which is a secret.
        return Outcome(error=f"No valid HTTP answer ({type(error).__name__}).")


async def _outcome(response: httpx.Response) -> Outcome:
    if response.is_success:
        return Outcome(response.status_code)
    if response.is_redirect:
        return Outcome(response.status_code, "Redirects are not followed. Give the final address.")
    excerpt = (await anext(response.aiter_bytes(), b""))[:EXCERPT].decode(errors="replace")
    wait = response.headers.get("retry-after", "")
    return Outcome(
        response.status_code,
        storable(excerpt).strip() or response.reason_phrase or "Refused.",
        float(wait) if wait.isdecimal() else 0,
    )
