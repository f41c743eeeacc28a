"""The ways to fit: the paper's, the recipe that builds on it, and the model of a crowd."""
