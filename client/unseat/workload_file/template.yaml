# yaml-language-server: $schema=unseat.schema.json
#
# One workload. `unseat apply` makes the installation match this file, and `unseat evaluate` and
# `unseat check` read it. Paths start from this file's folder. No key is written here: name its
# variable, as in ${MY_KEY}.

workload: My workload

# CSV with a `prompt` column, JSON Lines, a spreadsheet, or a log that you already have.
prompts: prompts.csv
# What happens to private data in them: keep, scrub or rebuild.
privacy: scrub
# import_options:
#   category_column: topic

# Each is PROVIDER/MODEL, an address, FILE.py:FUNCTION, or a name under `arms` below. A provider
# such as openai or anthropic takes its key from the usual variable, such as OPENAI_API_KEY.
incumbent: openai/gpt-6.2-sol
challengers:
  - anthropic/claude-sonnet-5-6
# judge: gemini/gemini-3.8-flash

# Models with settings.
# arms:
#   terse:
#     model: lab/small-2
#     system_prompt: Be brief.
#     temperature: 0.2
#     price: {input: 0.5, output: 2}  # USD for a million tokens
#   service:
#     url: https://app.example.com/answer
#     headers:
#       Authorization: Bearer ${APP_TOKEN}
#     request_template: {question: "{{ prompt }}"}
#     answer_path: result.text
#     version: "2.1"
#     price: {per_call: 0.004}
#   pipeline:
#     function: app.py:answer

# Model servers of your own.
# providers:
#   lab:
#     base_url: https://llm.example.com/v1
#     api_key: ${LAB_KEY}

# What makes an answer better. Reviewers and the judge read it.
# guidelines: |
#   Prefer the answer that is correct, and then the shorter one.

# What every answer must pass to be accepted.
# checks:
#   - {type: words, max: 200}
# rubric:
#   judge: gemini/gemini-3.8-flash
#   pass_mark: 4
#   criteria:
#     - {text: States the refund period, points: 4}
#     - {text: Is polite, points: 2}

# The rules of a contest, where they differ from the defaults.
# policy:
#   decided_by: judge  # no reviewers are needed, but a judge is
#   spend_cap_usd: 20
#   probes: false
#   latency_days: 0  # in place of a week of samples
