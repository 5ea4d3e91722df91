"""The arms of an evaluation side by side, over every repeat of its sample."""
