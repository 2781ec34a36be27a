"""Mixed clients on three replicas under seeded faults, and a checker of what they saw. See docs/faults.md."""
