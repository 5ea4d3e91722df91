"""What was answered, and what people preferred."""
