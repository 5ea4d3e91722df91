"""The pages. They check input and call the packages below."""
