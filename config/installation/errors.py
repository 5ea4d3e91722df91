class Problem(SystemExit):
    """Something the person at the terminal must fix. Uncaught, it is printed and exits with 1."""

    def __init__(self, message: str) -> None:
        super().__init__(f"Error: {message}")
        self.message = message
