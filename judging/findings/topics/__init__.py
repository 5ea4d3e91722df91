"""Topics that nobody labelled, found from the prompts on this machine."""
