"""Sign-in, middleware and browser protections. Most follow from the public address."""

from hashlib import sha256
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings.base import REST_FRAMEWORK, SPECTACULAR_SETTINGS
from config.settings.servers import PUBLIC_URL, SECRET_KEY, env

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "config.request_limits.middleware",
    "config.idempotency.middleware",
    "config.error_pages.DeletedMeanwhile",
]

# Signing in

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = LOGOUT_REDIRECT_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
SPECTACULAR_SETTINGS["SERVE_PERMISSIONS"] = ["rest_framework.permissions.IsAuthenticated"]
# Deep links sit inside the docs page's buttons, which screen readers can't handle.
SPECTACULAR_SETTINGS["SWAGGER_UI_SETTINGS"] = {"deepLinking": False}

OIDC_ISSUER = env("UNSEAT_OIDC_ISSUER", default="")
OIDC_CLIENT_ID = env("UNSEAT_OIDC_CLIENT_ID") if OIDC_ISSUER else ""
OIDC_CLIENT_SECRET = env("UNSEAT_OIDC_CLIENT_SECRET") if OIDC_ISSUER else ""
OIDC_DOMAINS = [name.strip(" @").lower() for name in env.list("UNSEAT_OIDC_DOMAINS", default=[])]
OIDC_ROLE = env("UNSEAT_OIDC_ROLE", default="reader")
if OIDC_ROLE not in ("reader", "reviewer"):
    raise ImproperlyConfigured("UNSEAT_OIDC_ROLE must be reader or reviewer.")

# Hosts and TLS

_LOOPBACK = ["localhost", "127.0.0.1", "[::1]"]
_public = urlsplit(PUBLIC_URL)
_host = f"[{_public.hostname}]" if _public.netloc.startswith("[") else _public.hostname
_https = _public.scheme == "https"

ALLOWED_HOSTS = [_host, *_LOOPBACK, *map(str.strip, env.list("UNSEAT_ALLOWED_HOSTS", default=[]))]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
# Unseat speaks plain HTTP, so an https address means that a proxy stands in front of it.
BEHIND_PROXY = env.bool("UNSEAT_BEHIND_PROXY", default=_https)
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
SECURE_SSL_REDIRECT = _https
SECURE_SSL_HOST = _public.netloc
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$", "^api/"]  # local callers pass no proxy
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
# HSTS for subdomains and browsers' preload lists binds hosts that are not Unseat's to decide for.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SECURE_CROSS_ORIGIN_OPENER_POLICY = "same-origin" if _https or _host in _LOOPBACK else None

# Cookies ignore ports, so each installation on a host needs names of its own.

_installation = sha256(f"cookie names {SECRET_KEY}".encode()).hexdigest()[:8]
_prefix = "__Host-" if _https else ""
SESSION_COOKIE_NAME = f"{_prefix}sessionid_{_installation}"
CSRF_COOKIE_NAME = f"{_prefix}csrftoken_{_installation}"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SESSION_COOKIE_AGE = 30 * 24 * 3600
CSRF_COOKIE_HTTPONLY = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "font-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# Request sizes

DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000_000
MAX_UPLOAD_BYTES = 2_000_000_000
REST_FRAMEWORK["DEFAULT_PARSER_CLASSES"] = [
    "config.parsers.ShallowJSONParser",
    "rest_framework.parsers.FormParser",
    "rest_framework.parsers.MultiPartParser",
]
