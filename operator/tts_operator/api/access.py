"""Where a container that downloads finds its credentials."""

ACCESS_DIR = "/etc/tts-access"
"""It has a folder for each store. The keys of the store's Secret are files in that folder."""
MODEL_STORE = "model"
CA_FILE = "trusted/ca.pem"
"""In a subfolder, since no key of a Secret can have that name."""
