from django.dispatch import Signal

price_changed = Signal()  # arm, inside the transaction that added or removed one of its prices
