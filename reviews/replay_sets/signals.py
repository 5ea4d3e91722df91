from django.dispatch import Signal

# prompt_ids. Sent inside the purging transaction: erase whatever quotes them or their answers.
prompt_purged = Signal()
