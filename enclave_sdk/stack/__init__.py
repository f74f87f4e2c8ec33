"""From a blueprint to a running enclave, through the Pulumi component or the Automation API."""
