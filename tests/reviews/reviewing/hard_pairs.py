"""Pairs that are hard for a browser to show."""

from replay_sets.models import Prompt
from reviews.models import Answer, Workload
from tests.support.voting import ready_pairs

HOSTILE = """<script>document.title = "ran"</script>
<img src="/fetched/a" onerror="document.title='ran'">

[click](javascript:alert(1)) ![chart](http://127.0.0.1:9/fetched/b.png)

List<String> in <text> costs $5 and $10. </article></div>

```python
print("never closed")"""


def _put_in_every_fact(text):
    name = text[:200].strip()
    Prompt.objects.update(reference=text, metadata={name: text})
    Workload.objects.update(shown_metadata=[name])
    Answer.objects.update(
        sources=[{"title": text, "text": text}],
        steps=[{"name": text, "input": text, "output": text}],
    )


def ready_hostile_pair():
    ready_pairs([HOSTILE], new=[HOSTILE], old=[HOSTILE + "\n```"])
    _put_in_every_fact(HOSTILE)


def ready_wide_and_long_pair():
    answer = (
        "# Sums\n\n$$\\sum_{i=1}^n i = \\frac{n(n+1)}{2}$$\n\n```python\n# add\ndef f(n=1):\n"
        f"    return 'x' * n\n```\n\n|{' heading |' * 20}\n|{'-|' * 20}\n\n"
        "مرحبا بالعالم\n\n> Python היא שפת תכנות\n\n1) 你好，世界\n\n"
        f"${'x + ' * 40}1$ {'unbroken' * 60} [source](https://example.com)"
    )
    turns = [{"role": role, "content": "Hello " * 99} for role in ["user", "assistant"] * 4]
    last = {"role": "user", "content": "Question 0 " + "word " * 100_000}
    messages = [{"role": "system", "content": "Be kind. " * 99}, *turns, last]
    ready_pairs([{"messages": messages}], new=[answer], old=[answer.replace("Sums", "Totals")])
    _put_in_every_fact("unbroken" * 40)
