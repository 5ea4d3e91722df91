"""Figures that describe a verdict, a workload or a judge. No decision reads them."""
