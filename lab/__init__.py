"""A real multi-node cluster on one Linux machine, with no route out. See docs/development.md."""
