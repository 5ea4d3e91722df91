workload: Ask the manual, over HTTP
prompts: model-written-prompts.csv
privacy: keep

arms:
  manual-1: {url: "${MANUAL_URL}/v1"}
  manual-2: {url: "${MANUAL_URL}/v2"}
incumbent: manual-1
challengers: [manual-2]
judge: openai/gpt-6.2-sol

guidelines: Prefer the answer that holds the fact in the reference. If both or neither do, it is a tie.
policy:
  decided_by: judge
  repeats: 1  # both versions always give the same answer
