"""Whether it pays: events, the holdout's lift, attribution, and advice on the threshold."""
