"""What answers an item, and what scores the answer."""
