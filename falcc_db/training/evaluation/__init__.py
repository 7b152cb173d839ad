"""What is measured about a trained model, and stored with it."""
