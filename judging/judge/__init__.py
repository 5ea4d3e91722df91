"""Having an LLM compare pairs blind, and telling whether its replies can be used."""
