"""The running watch: its sources, outputs and memory."""
