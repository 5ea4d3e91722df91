"""A check's result as a pull request's comment, and as a file of test results."""
