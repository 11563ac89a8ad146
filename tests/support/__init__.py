"""What the tests share: slow and obvious oracles, strategies, and real engines."""
