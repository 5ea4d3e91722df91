"""What each option means, for the page, the API's schema and the command alike."""

HELP = {
    "file": "CSV, TSV, XLSX, JSON, JSON Lines or Parquet, plain or gzipped.",
    "prompt_column": "The column that holds the prompt, where that is not clear.",
    "category_column": "A column, or a path into one, such as metadata.task.",
    "id_column": "The column that names each prompt.",
    "reference_column": "The column that holds a reference answer.",
    "template": "For promptfoo tests: the prompt, such as: Translate to {{language}}: {{body}}",
    "all_turns": "Keep every logged call of a conversation, not one drawn from each. Calls of one"
    " conversation are alike, so a verdict on them is less sure than it looks.",
    "sample": "How many different prompts to draw. Without it, all are kept, or 4,000 drawn to"
    " a mix.",
    "seed": "The same file and seed give the same sample.",
    "mix": "measured (the file's own), preset, or shares such as: routine=70, coding=30",
    "classifier": "An arm that labels a random pool of prompts, after they are scrubbed.",
    "rewriter": "For rebuild: the arm that writes the new prompts. It sees only scrubbed text."
    " Without it, your one default model or only arm does.",
    "keep_system": "For rebuild: scrub system prompts, but keep their wording.",
    "spend_cap_usd": "Pause before the classifier and the rewriter cost more than this.",
    "terms": "Your own words to replace, such as customers' company names. One a line.",
    "patterns": "Regular expressions to replace, such as CUST-\\d+. One a line.",
    "keep_terms": "Words to leave as they are, such as a public figure's name. One a line.",
    "keep_edited": "Spare later versions in which this prompt's text was changed.",
}
