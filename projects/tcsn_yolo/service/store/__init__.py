"""What outlives the process, under `--out`. No camera or output ever waits for the disk."""
