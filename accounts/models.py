from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models


class Role(models.TextChoices):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    READER = "reader"


class User(AbstractBaseUser):
    username = models.CharField("name", max_length=150, unique=True)
    role = models.CharField(max_length=10, choices=Role)
    is_active = models.BooleanField(default=True)
    simulated = models.BooleanField(default=False, help_text="A program casts this user's votes.")

    USERNAME_FIELD = "username"
    objects = BaseUserManager()

    def __str__(self) -> str:
        return f"{self.username} (simulated)" if self.simulated else self.username

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def can_review(self) -> bool:
        return self.role in (Role.ADMIN, Role.REVIEWER)

    @property
    def can_read(self) -> bool:
        return self.role in (Role.ADMIN, Role.READER)


class AuditEntry(models.Model):
    at = models.DateTimeField(auto_now_add=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60)
    subject = models.TextField()
    details = models.JSONField(default=dict)
