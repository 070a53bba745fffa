"""What every folder uses: array types, size limits, the wording of messages, printed tables and progress."""
