"""What is known of a request beside its items: the shopper, and the amount to reach."""
