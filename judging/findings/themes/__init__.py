"""Themes: how two arms' answers differ, as a model proposes and then counts it."""
