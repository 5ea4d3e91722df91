from decimal import Decimal


def dollars(amount: float | Decimal) -> str:
    """To the cent, or to two significant digits where that would hide the amount."""
    if amount >= 0.1 or amount == 0:
        return f"${amount:,.2f}"
    return f"${Decimal(f'{float(amount):#.2g}'):f}"
