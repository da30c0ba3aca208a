"""The `ttsctl` command line."""
