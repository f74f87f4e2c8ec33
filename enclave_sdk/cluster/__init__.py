"""The only Kubernetes client: snapshots, the record, and the readiness watch with its diagnosis."""
