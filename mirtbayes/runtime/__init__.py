"""What every layer needs from the process: compiled code, threads, progress and safe writes."""
