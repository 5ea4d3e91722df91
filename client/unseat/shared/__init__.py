"""Tables and wording that the server imports too. They need only the standard library."""
