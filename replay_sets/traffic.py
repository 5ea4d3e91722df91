"""What a set's prompts stand for: how many rows of the log, and how many conversations."""

from collections import Counter
from typing import Any

from replay_sets.items import Item

# In a report: the conversations found in an export that does not number them.
UNNUMBERED = "unnumbered_conversations"


class Traffic:
    """Adds up a set's prompts as they pass, for its report."""

    def __init__(self) -> None:
        self.rows_by_category: Counter[str] = Counter()
        self.prompts_by_count: Counter[int] = Counter()
        self.prompts_by_conversation: Counter[int] = Counter()

    @property
    def prompts(self) -> int:
        return self.prompts_by_count.total()

    def add(self, item: Item) -> None:
        self.rows_by_category[item.category] += item.count
        self.prompts_by_count[item.count] += 1
        if item.conversation_id:
            self.prompts_by_conversation[item.conversation_id] += 1

    def write_to(self, report: dict[str, Any]) -> None:
        report["reached"] = dict(self.rows_by_category)
        for name in ("traffic", "related_prompts"):
            report.pop(name, None)
        report |= describe(self.prompts_by_count)
        further = self.prompts_by_conversation.total() - len(self.prompts_by_conversation)
        conversations = min(self.prompts - further, report.get(UNNUMBERED, self.prompts))
        if conversations < self.prompts:
            report["related_prompts"] = conversations


def describe(prompts_by_count: Counter[int]) -> dict[str, str]:
    """The `traffic` entry of a report, or none if each prompt came once."""
    prompts = prompts_by_count.total()
    rows = sum(count * n for count, n in prompts_by_count.items())
    if rows == prompts:
        return {}
    said = f"{rows:,} rows, {prompts:,} different prompt{'s' * (prompts > 1)}"
    frequent = {count: n for count, n in prompts_by_count.items() if count > rows / prompts}
    if many := sum(frequent.values()):
        share = sum(count * n for count, n in frequent.items()) / rows
        subject = "most frequent is" if many == 1 else f"{many:,} most frequent are"
        percent = "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
        said += f"; the {subject} {percent} of the traffic"
    return {"traffic": said}
