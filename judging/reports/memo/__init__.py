"""One page on a verdict, for someone who will never open Unseat. No model writes any of it."""
