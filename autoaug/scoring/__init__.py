"""Measuring what a policy does: the proxy, fine-tuning and the statistics of the comparison."""
