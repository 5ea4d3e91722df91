"""All the pairs of a verdict: filtering, searching, sorting and comparing them."""
