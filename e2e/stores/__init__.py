"""Real stores on loopback: SeaweedFS for S3, and the Distribution registry for images."""
