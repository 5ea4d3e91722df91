"""What a prompt needs of a model, and the words in which providers say that a model lacks it.

A rejection in those words means that the arm can't take the prompt. If the arm's `vision` or
`tools` is false, so does an unexplained rejection, provided that the arm answers other prompts. The
outcome is `error`, with the finish reason `rejected`. If both arms reject it, it is left out.
"""

import re

from models_registry.wire.messages import images_of
from models_registry.wire.types import Request

IMAGES, TOOLS = "images", "tools"

_LACKS = r"(not|n't|cannot|no endpoints found that) (support|accept|take) (the )?"
_IS_OFF = r"( (is|are))? (not (supported|enabled|available)|unsupported)"
_IMAGES = r"(images?|image_url|vision|multi-?modal)( (inputs?|content|modality))*"
_TOOLS = r"(tools?( use| call(s|ing))?|function call(s|ing))"
LACK_OF = {
    IMAGES: re.compile(
        rf"{_LACKS}{_IMAGES}\b(?! (format|type|size|url))|\b{_IMAGES}{_IS_OFF}"
        r"|image_url is only supported by"  # OpenAI
        r"|unknown variant .?image_url"  # DeepSeek
        r"|not a multimodal model"  # vLLM
        r"|missing data required for image input"  # Ollama
    ),
    TOOLS: re.compile(rf"{_LACKS}{_TOOLS}\b|\b{_TOOLS}['`]?{_IS_OFF}"),
}


def needs_of(request: Request) -> list[str]:
    turns = request.messages
    needed = {
        IMAGES: any(map(images_of, turns)),
        TOOLS: request.tools or any(turn["role"] == "tool" for turn in turns),
    }
    return [ability for ability, used in needed.items() if used]
