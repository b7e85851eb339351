"""The transforms, and adapters for passes that live elsewhere."""
