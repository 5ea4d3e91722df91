"""The benchmark hub. Its scores inform; they never promote."""
