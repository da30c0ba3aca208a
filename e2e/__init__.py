"""The lab, and everything that tests the product from outside."""
