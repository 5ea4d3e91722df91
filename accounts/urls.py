from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, path

from accounts.pages import sign_in

pages = [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/link/<slug:secret>/", sign_in.by_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
]
api: list[URLPattern | URLResolver] = []
