"""Writing descriptions with a trained model."""
