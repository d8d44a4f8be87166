"""`pyck convert`: safetensors checkpoints from one number format to another."""
