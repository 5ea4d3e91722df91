"""The REST endpoints. They check input and call the packages below."""
