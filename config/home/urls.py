from django.urls import URLPattern, path

from config.home import views

pages = [
    path("", views.home, name="home"),
    path("notices/<int:pk>/dismiss/", views.dismiss, name="notice_dismiss"),
]
api: list[URLPattern] = []
