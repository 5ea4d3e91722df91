"""A memo as Markdown, and as an HTML file that needs nothing else."""

from pathlib import Path

from django.conf import settings
from django.template.loader import render_to_string

from judging.reports.memo.document import Memo
from unseat.shared.markdown import block, link, sentence

STYLES = ("base.css", "components.css", "memo.css")


def as_markdown(memo: Memo) -> str:
    parts = [f"# {sentence(memo.title)}", f"{sentence(memo.dateline)} {link('Source', memo.url)}"]
    if memo.warning:
        parts.append(f"> {sentence(memo.warning)}")
    for section in memo.sections:
        lead = f"**{sentence(section.lead)}**" if section.lead else ""
        parts += [
            f"## {section.title}",
            f"{lead} {sentence(section.text)}".strip(),
            "\n".join(f"- {sentence(point)}" for point in section.points),
        ]
    if memo.examples:
        parts += ["## Examples", "An admin picked these, so they need not be typical."]
    for number, example in enumerate(memo.examples, 1):
        parts.append(f"### {number}. {sentence(example.title)}")
        for label, text in example.texts:
            parts += [f"{sentence(label)}:", block(text)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_html(memo: Memo) -> str:
    folder = Path(settings.ASSETS) / "static" / "css"
    styles = "".join((folder / name).read_text() for name in STYLES)
    return render_to_string("memo/file.html", {"memo": memo, "styles": styles})
