"""What Unseat can do with an arm. It follows from the kind of the arm's provider."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    can_be_called: bool
    """It answers new prompts, and Unseat times it. If not, it has only the answers it came with."""
    can_judge: bool
    """It follows any instructions: to judge, score a rubric, or rewrite or sort prompts."""
    takes_test_calls: bool
    """It may be sent more than the replay set: probes, latency samples and benchmarks."""
    counts_tokens: bool
    """Each answer has token counts, reported or estimated. If not, 0 means that none was given."""
    is_application: bool = False
    """It is the team's own code, which can have side effects and can be edited at any time.

    So it is told each prompt's id and metadata, and may state its cost and version. It gets no
    call that nobody asked for, and its answers are reused only under the same stated version.
    """


MODEL = Capabilities(can_be_called=True, can_judge=True, takes_test_calls=True, counts_tokens=True)
APPLICATION = Capabilities(
    can_be_called=True,
    can_judge=False,
    takes_test_calls=True,
    counts_tokens=False,
    is_application=True,
)
UPLOADED_ANSWERS = Capabilities(
    can_be_called=False, can_judge=False, takes_test_calls=False, counts_tokens=False
)
