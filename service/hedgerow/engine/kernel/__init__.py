"""The compiled loop: a round is scored, learned from and published."""
