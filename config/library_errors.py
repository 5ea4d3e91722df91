"""Plain words for the errors of Django's and Django REST framework's fields.

`common/wording.py` does the same for pydantic's.
"""

from typing import Any

from django import forms
from django.core import validators
from django.db import models
from rest_framework import serializers

MISSING = "This is needed."
NOT_OFFERED = "That is not one of the choices. It may have been deleted."
NOT_A_CHOICE = "“{input}” is not one of the choices."
NOT_A_NUMBER = "It must be a number."
NOT_WHOLE = "It must be a whole number."
NOT_AN_ADDRESS = "It must be an address, such as https://example.com/path."
NOT_A_SLUG = "It may have only letters, digits, hyphens and underscores."
NOT_A_DATE = "It must be a date, such as 2027-01-31."
NOT_A_TIME = "It must be a date and time, such as 2027-01-31T09:30."
NOT_AN_ID = "It must be an id that Unseat gave."
NOT_A_LIST = "It must be a list."
NOT_AN_OBJECT = "It must be an object."
EMPTY = "It can't be empty."
EMPTY_FILE = "The file is empty."
LIMITS = {
    "min_value": "It must be {min_value:,} or more.",
    "max_value": "It must be {max_value:,} or less.",
    "max_string_length": "It has too many digits.",
}
LIST = {
    "not_a_list": NOT_A_LIST,
    "empty": EMPTY,
    "min_length": "It must have at least {min_length:,} of them.",
    "max_length": "It must have at most {max_length:,} of them.",
}

OF_VALIDATORS: dict[Any, str] = {
    validators.MinValueValidator: "It must be %(limit_value)s or more.",
    validators.MaxValueValidator: "It must be %(limit_value)s or less.",
    validators.MinLengthValidator: "It must have at least %(limit_value)d characters.",
    validators.MaxLengthValidator: (
        "It must have at most %(limit_value)d characters, and has %(show_value)d."
    ),
    validators.EmailValidator: "It must be an email address.",
    validators.URLValidator: NOT_AN_ADDRESS,
}
OF_FIELDS: dict[Any, dict[str, str]] = {
    models.Field: {
        "null": MISSING,
        "blank": MISSING,
        "invalid_choice": "%(value)r is not one of the choices.",
        "unique": "That is in use already.",
    },
    forms.Field: {"required": MISSING},
    forms.IntegerField: {"invalid": NOT_WHOLE},
    forms.FloatField: {"invalid": NOT_A_NUMBER},
    forms.DateField: {"invalid": NOT_A_DATE},
    forms.DateTimeField: {"invalid": NOT_A_TIME},
    forms.UUIDField: {"invalid": NOT_AN_ID},
    forms.JSONField: {"invalid": "It must be JSON."},
    forms.FileField: {"invalid": "Choose a file.", "empty": EMPTY_FILE},
    forms.ChoiceField: {"invalid_choice": NOT_OFFERED},
    forms.MultipleChoiceField: {"invalid_choice": NOT_OFFERED},
    forms.ModelChoiceField: {"invalid_choice": NOT_OFFERED},
    forms.ModelMultipleChoiceField: {"invalid_choice": NOT_OFFERED},
    serializers.Field: {"required": MISSING, "null": "It can't be null."},
    serializers.BooleanField: {"invalid": "It must be true or false."},
    serializers.CharField: {
        "invalid": "It must be text.",
        "blank": EMPTY,
        "min_length": "It must have at least {min_length:,} characters.",
        "max_length": "It must have at most {max_length:,} characters.",
    },
    serializers.SlugField: {"invalid": NOT_A_SLUG},
    serializers.URLField: {"invalid": NOT_AN_ADDRESS},
    serializers.IntegerField: {"invalid": NOT_WHOLE, **LIMITS},
    serializers.FloatField: {"invalid": NOT_A_NUMBER, "overflow": "It is too large.", **LIMITS},
    serializers.DateField: {"invalid": NOT_A_DATE},
    serializers.DateTimeField: {"invalid": NOT_A_TIME},
    serializers.UUIDField: {"invalid": NOT_AN_ID},
    serializers.ChoiceField: {"invalid_choice": NOT_A_CHOICE},
    serializers.MultipleChoiceField: {
        "not_a_list": NOT_A_LIST,
        "empty": EMPTY,
        "invalid_choice": NOT_A_CHOICE,
    },
    serializers.ManyRelatedField: LIST,
    serializers.FileField: {
        "required": MISSING,
        "invalid": "It must be a file, sent as multipart/form-data.",
        "empty": EMPTY_FILE,
    },
    serializers.ListField: LIST,
    serializers.ListSerializer: LIST,
    serializers.DictField: {"not_a_dict": NOT_AN_OBJECT},
    serializers.Serializer: {"invalid": NOT_AN_OBJECT},
    serializers.PrimaryKeyRelatedField: {
        "required": MISSING,
        "does_not_exist": "There is none with the id {pk_value} that can be used here.",
        "incorrect_type": NOT_AN_ID,
    },
}


def reword_library_errors() -> None:
    validators.validate_slug.message = NOT_A_SLUG
    for validator, message in OF_VALIDATORS.items():
        validator.message = message
    for field, messages in OF_FIELDS.items():
        field.default_error_messages.update(messages)
