"""The usual hosted and local servers, and the environment variables that configure them."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

ENDPOINTS = ("/chat/completions", "/responses", "/messages", "/models")
AZURE_V1 = "/openai/v1"  # takes no dated API version


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    url_suffix: str = ""  # what the vendor's SDK adds to that variable
    kind: str = "openai"
    api_version: str = ""
    max_concurrency: int = 16

    @property
    def needs_key(self) -> bool:
        return self.base_url.startswith("https:")

    def key_in(self, environ: Mapping[str, str]) -> str:
        return next((environ[name] for name in self.key_variables if environ.get(name)), "")

    def headers_in(self, environ: Mapping[str, str]) -> str:
        """Lines of `Name: value`, from the variable that OpenAI's and Anthropic's SDKs read."""
        variables = (name.replace("API_KEY", "CUSTOM_HEADERS") for name in self.key_variables)
        return next((environ[name] for name in variables if environ.get(name)), "")

    def address_in(self, environ: Mapping[str, str]) -> str:
        address = tidy_address(environ.get(self.url_variable, ""))
        whole = not address or address.endswith((self.url_suffix, AZURE_V1))
        return address if whole else address + self.url_suffix


def _hosted(label: str, base_url: str, prefix: str) -> Preset:
    return Preset(label, base_url, (f"{prefix}_API_KEY",), f"{prefix}_BASE_URL")


def _local(label: str, port: int, prefix: str, max_concurrency: int) -> Preset:
    return Preset(
        label,
        f"http://localhost:{port}/v1",
        (f"{prefix}_API_KEY",),
        f"{prefix}_BASE_URL",
        url_suffix="/v1",
        max_concurrency=max_concurrency,
    )


PRESETS = {
    "openai": _hosted("OpenAI", "https://api.openai.com/v1", "OPENAI"),
    "openai-responses": Preset(
        "OpenAI Responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        kind="openai-responses",
    ),
    "anthropic": Preset(
        "Anthropic",
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        url_suffix="/v1",
        kind="anthropic",
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        url_suffix="/v1beta",
        kind="gemini",
    ),
    "azure": Preset(
        "Azure OpenAI",
        "",
        ("AZURE_OPENAI_API_KEY",),
        "AZURE_OPENAI_ENDPOINT",
        url_suffix="/openai",
        api_version="2025-04-01-preview",
    ),
    "openrouter": _hosted("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER"),
    "mistral": _hosted("Mistral", "https://api.mistral.ai/v1", "MISTRAL"),
    "deepseek": _hosted("DeepSeek", "https://api.deepseek.com/v1", "DEEPSEEK"),
    "xai": _hosted("xAI", "https://api.x.ai/v1", "XAI"),
    "groq": _hosted("Groq", "https://api.groq.com/openai/v1", "GROQ"),
    "together": _hosted("Together", "https://api.together.xyz/v1", "TOGETHER"),
    "fireworks": _hosted("Fireworks", "https://api.fireworks.ai/inference/v1", "FIREWORKS"),
    "ollama": _local("Ollama", 11434, "OLLAMA", 2),
    "llamacpp": _local("llama.cpp", 8080, "LLAMACPP", 2),
    "lmstudio": _local("LM Studio", 1234, "LMSTUDIO", 2),
    "vllm": _local("vLLM", 8000, "VLLM", 32),
    "litellm": _local("LiteLLM", 4000, "LITELLM", 16),
    "simulated": Preset("Simulated", "", kind="simulated", max_concurrency=512),
}


def from_environment(spec: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The `api_key`, `base_url` and `headers` that `environ` sets for PROVIDER/MODEL, if any."""
    name, slash, _ = spec.strip().partition("/")
    if not (slash and (preset := PRESETS.get(name.lower()))):
        return {}
    found = {"api_key": preset.key_in(environ), "base_url": preset.address_in(environ)}
    found["headers"] = preset.headers_in(environ)
    return {field: value for field, value in found.items() if value}


def key_for_address(base_url: str, environ: Mapping[str, str]) -> str:
    """A key from `environ`, but only for the address that it was issued for."""
    for preset in PRESETS.values():
        if base_url == (preset.address_in(environ) or preset.base_url) and preset.key_in(environ):
            return preset.key_in(environ)
    return ""


def tidy_address(base_url: str) -> str:
    """Without a trailing slash or a pasted endpoint, and with the path that a vendor needs."""
    address = base_url.strip().rstrip("/")
    if address.count("/") > 2:
        return address.removesuffix(next(filter(address.endswith, ENDPOINTS), ""))
    if address.endswith(".azure.com"):
        return f"{address}/openai"
    hosted = (preset.base_url for preset in PRESETS.values() if preset.needs_key)
    return next((url for url in hosted if url.split("/")[:3] == address.split("/")), address)


def usual_budget_field(base_url: str, api_version: str) -> str:
    """OpenAI's reasoning models refuse `max_tokens`; Ollama ignores its successor."""
    host = urlsplit(base_url).hostname or ""
    is_openai = api_version or host.endswith((".openai.com", ".azure.com"))
    return "max_completion_tokens" if is_openai else "max_tokens"
