from judging.models import Notice
from judging.signals import notice_posted


def tell_admins(kind: str, text: str, url: str) -> None:
    """Put a notice on the admins' home page, and announce it to their webhooks."""
    notice_posted.send(Notice, notice=Notice.objects.create(kind=kind, text=text, url=url))
