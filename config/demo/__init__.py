from config.demo.contests import seed

__all__ = ["seed"]
