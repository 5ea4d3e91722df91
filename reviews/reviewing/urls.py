from django.urls import path

from reviews.reviewing import api as endpoints
from reviews.reviewing import pages as views

pages = [
    path("review/", views.review, name="review"),
    path("review/pair/", views.pair, name="review-pair"),
    path("review/progress/", views.own_progress, name="review-progress"),
    path("review/leave/", views.leave, name="review-leave"),
]
api = [
    path("reviews/next/", endpoints.NextView.as_view(), name="review-next"),
    path("reviews/<uuid:lease>/vote/", endpoints.VoteView.as_view(), name="review-vote"),
    path("reviews/<uuid:lease>/skip/", endpoints.SkipView.as_view(), name="review-skip"),
    path("reviews/<uuid:lease>/undo/", endpoints.UndoView.as_view(), name="review-undo"),
    path("reviews/<uuid:lease>/guess/", endpoints.GuessView.as_view(), name="review-guess"),
    path("reviews/<uuid:lease>/flag/", endpoints.FlagView.as_view(), name="review-flag"),
]
