workload: Ask the manual
prompts: model-written-prompts.csv
privacy: keep

incumbent: v1.py:answer
challengers: [v2.py:answer]
judge: openai/gpt-6.2-sol

guidelines: Prefer the answer that holds the fact in the reference. If both or neither do, it is a tie.
policy:
  decided_by: judge
  repeats: 1  # both versions always give the same answer
