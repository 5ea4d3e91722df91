from django.conf import settings


def public_url(path: str) -> str:
    """The address to hand to people and other systems, whichever host a request came in on."""
    return settings.PUBLIC_URL + path
