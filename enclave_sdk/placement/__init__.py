"""Rendered pods, a snapshot and the last placement in; a plan, or why there is none, out. Pure."""

from enclave_sdk.placement.plan import NodeLoad, Plan, PlannedVolume, ScaleUp
from enclave_sdk.placement.planner import place

__all__ = ["NodeLoad", "Plan", "PlannedVolume", "ScaleUp", "place"]
