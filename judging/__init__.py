"""What it all adds up to: the judge, the gates and the verdict."""
