"""The vetoes. Each gate's module has `assess(verdict) -> Gate`, which only reads."""
