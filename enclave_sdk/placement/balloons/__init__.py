"""CPU pools kept by the NRI balloons plugin: writing a policy, checking one, and seeing its effect."""

from enclave_sdk.placement.balloons.assigned import Assigned, assigned_cpus
from enclave_sdk.placement.balloons.check import Match, Report, check_policy
from enclave_sdk.placement.balloons.generate import balloons_policy
from enclave_sdk.placement.balloons.notices import balloons_notices
from enclave_sdk.placement.balloons.policy import Policy, policies_in_force, read_policies

__all__ = [
    "Assigned",
    "Match",
    "Policy",
    "Report",
    "assigned_cpus",
    "balloons_notices",
    "balloons_policy",
    "check_policy",
    "policies_in_force",
    "read_policies",
]
