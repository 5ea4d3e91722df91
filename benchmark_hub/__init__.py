"""How an arm does on public and original benchmarks. No verdict rests on this."""
