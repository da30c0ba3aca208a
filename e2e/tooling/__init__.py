"""Checks of the chart, the images and the GitOps files with their own tools, and no cluster."""
