"""Planning, starting and advancing an evaluation: which calls are made, and when."""
