from django.urls import path

from reviews.uploads import views

pages = [path("uploaded-arms/new/", views.page, name="arm_upload")]
api = [path("uploaded-arms/", views.endpoint, name="uploaded-arms")]
