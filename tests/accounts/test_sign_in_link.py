from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from accounts.models import SignInLink
from accounts.services import sign_in_url
from accounts.services.credentials import invitation_url
from tests.support import make

BROWSER = {"Sec-Fetch-Dest": "document"}


def signed_in(client):
    return "_auth_user_id" in client.session


def test_a_link_is_on_the_public_address_and_is_not_stored(admin, settings):
    settings.PUBLIC_URL = "https://unseat.example.com"
    url = sign_in_url(admin)
    assert url.startswith("https://unseat.example.com/sign-in/link/")
    assert url.split("/")[-2] not in str(SignInLink.objects.values().get())


def test_a_link_signs_in_one_browser_once(admin, client):
    url, second = sign_in_url(admin), Client()
    assert client.get(url, headers=BROWSER).url == "/"
    assert signed_in(client)
    assert second.get(url, headers=BROWSER).status_code == 410
    assert second.post(url).status_code == 410
    assert not signed_in(second)


def test_opening_it_again_in_the_same_browser_just_goes_home(admin, client):
    url = sign_in_url(admin)
    client.post(url)
    assert client.get(url, headers=BROWSER).url == "/"


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("get", {"User-Agent": "Slackbot-LinkExpanding 1.0"}),
        ("head", BROWSER),
        ("get", BROWSER | {"Sec-Purpose": "prefetch"}),
    ],
)
def test_a_preview_leaves_it_unused(admin, client, method, headers):
    url = sign_in_url(admin)
    assert getattr(client, method)(url, headers=headers).status_code == 200
    assert not signed_in(client)
    client.post(url)
    assert signed_in(client)


@pytest.mark.parametrize("agent", ["python-httpx/0.29", "Python-urllib/3.11", "curl/8.5", ""])
def test_a_script_signs_in_by_fetching_a_link_but_leaves_an_invitation_unused(admin, agent):
    script = Client(headers={"User-Agent": agent})
    script.get(invitation_url(admin, actor=None))
    assert not signed_in(script)
    script.get(sign_in_url(admin))
    assert signed_in(script)


def test_it_expires(admin, client):
    url = sign_in_url(admin)
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert client.post(url).status_code == 410


def test_an_admin_who_checks_an_invitation_stays_signed_in_and_leaves_it_unused(admin, pages):
    invitee = make.user()
    url = invitation_url(invitee, actor=admin)
    assert f"This invitation is for {invitee}" in pages.get(url, headers=BROWSER).text
    assert (pages.session["_auth_user_id"], invitee.links.get().used) == (str(admin.pk), False)
    pages.post(url)
    assert pages.session["_auth_user_id"] == str(invitee.pk)
