"""A long run of three replicas under load and faults. Start it with scripts/soak."""
