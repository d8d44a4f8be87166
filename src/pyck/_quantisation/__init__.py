"""Block-scaled formats, each as a few lines of views."""
