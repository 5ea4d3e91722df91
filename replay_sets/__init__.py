"""What is asked: a team's prompts, read from files, cleaned of private data and versioned."""
