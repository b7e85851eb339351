"""What the loop transforms share: index arithmetic, regions of tensors, and tiles of ops."""
