"""How this app reaches the ones above it."""

from django.dispatch import Signal

# prompt_ids. Sent inside the purging transaction: erase whatever quotes them or their answers.
# A receiver that erases arms' answers returns how many, for the audit log.
prompt_purged = Signal()
purging_sets = Signal()  # replay_set_ids: all their prompts are about to be purged
# Questions, which each receiver answers with its return value.
# prompt, forms, other_system_prompts. Erase its copies that await scrubbing, and return the forms
# that it had before it was scrubbed.
purging_prompt = Signal()
answers_counted = Signal()  # prompts: how many answers they have
default_arms_wanted = Signal()  # the ids of the arms that are some workload's default
workloads_wanted = Signal()  # replay_set: the workloads that use it, by name
why_set_stays = Signal()  # replay_set: a sentence, if something needs it
