"""Where a challenger loses and why: slices, differences and themes. No decision reads them."""
