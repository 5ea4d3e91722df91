"""Pieces of patterns: where a detail may stand, and how it is joined to the word that names it."""

# Not inside a word, a decimal, a path or a longer number.
START, END = r"(?<![\w/+-])(?<!\d[.,])", r"(?![\w]|[.,/-]\d)"
# Which one is meant: ` for the VPN`.
ABOUT = r"(?: (?:for|on|to|of|at|with)(?: [\w.@'-]{1,40}){1,4}?(?=:| is | was ))?"
# Between a label and its value: `: `, `" = "`, ` number is `.
LINK = (
    rf"(?:[ _-]?(?:number|num|nr|no|id|code|card)\b\.?)?{ABOUT}"
    r"""(?:["' \t:=#*(]|\b(?:is|was)\b){1,12}"""
)
# Between a label and its value in prose: ` is `, ` was changed to `, or just a space.
TOLD = (
    rf"\b{ABOUT}(?:(?P<verb> ?:|['’]s| -|(?: (?:is|was|ist|es|est|é|should be|has been|now|still"
    r"""|just|set|reset|changed|to)){1,4}:?)? |:)(?P<quote>["'`“‘])?"""
)
