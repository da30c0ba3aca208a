"""The models that users write and that the parts exchange."""
