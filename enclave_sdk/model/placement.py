"""What a user tells the planner about the cluster and about how firmly to place."""

from enclave_sdk.model.base import Model


class Placement(Model):
    """Settings for the planner."""

    pin: bool = False
    """Require the planned node instead of preferring it."""
