"""What every app needs. Nothing here reads an app's tables or holds a rule of the product."""
