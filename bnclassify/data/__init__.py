"""Files and frames to integer codes."""
