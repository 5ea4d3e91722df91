"""Built-in prompts that look for known ways in which models fail."""
