"""What can change a standing verdict: prices, model versions, time and waived gates."""
