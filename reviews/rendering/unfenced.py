"""Recognising a line of a program that an answer has put in no code fence."""

import re

LONGEST = 300  # characters: a longer line is taken for prose
COMMANDS = (
    "apt|apt-get|awk|brew|cargo|cd|chmod|chown|conda|cp|curl|docker|echo|gcc|git|"
    "grep|kubectl|ls|mkdir|mv|node|npm|npx|pip3?|python3?|rm|sed|ssh|sudo|systemctl|tar|wget|yarn"
)
CODE_LINE = re.compile(
    rf"""
    [ \t]*+(?:
        \#! | \#include\b | @[\w.]+(?:\(|$) | [\]}})]+[,;]?$ | \[[a-z][\w.-]*\]$
      | (?:\$\ |\./)\w | (?:{COMMANDS})\ (?!.*\w[.!?:]$) | [a-z][\w-]*(?:\ [\w./-]+)?\ --?[a-z]
      | (?:[a-z]+\ ){{1,2}}(?:"[^"]*"$|[.~]?/|\w+=|\w+\.\w+$) | [A-Z][a-z]+-[A-Z]\w+(?:$|\ [-|$])
      | (?:for|while|if)\ .*;\ (?:do|then)\b
      | \*\.\w+$ | (?:[\d*/,-]+\ ){{4}}\*                # a pattern of files, a schedule
      | (?:import|from)\ [\w.]+(?:$|;|,|\ import\ |\ as\ )
      | (?:async|def|class|if|elif|else|for|while|with|try|except)\b.*:$ | return\b(?!.*\.$)
      | (?:FROM|RUN|COPY|WORKDIR|ENV|CMD|SELECT)\ .*[a-z]
      | (?:(?:const|let|var)\ )?[A-Za-z_$][\w.$]*+(?:\[[^]]*\]|,\ \w+)*
        \ ?(?:[-+*/:]?=|<-)(?![^\#]*(?:\w\.$|[²³π×÷≈√]))
      | [A-Za-z_][\w.]*+\(.*[(),;]$                # a call
      | [\[{{]*"[^"\n]+":\ ?["\[{{\d]              # JSON
      | [a-z][\w-]*:(?:\ \S+)?$                    # YAML
      | [a-z].*(?:\);|\{{)$
    )
    """,
    re.VERBOSE,
)


def is_code(text: str, at: int = 0) -> bool:
    """Whether the line that holds this position reads as a statement, a command or a setting."""
    before = text[max(0, at - LONGEST) : at].rpartition("\n")[2]
    line = before + text[at : at + LONGEST].partition("\n")[0]
    return len(line) < LONGEST and bool(CODE_LINE.match(line))
