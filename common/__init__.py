"""What every app needs. Nothing here knows of models, prompts or votes."""
