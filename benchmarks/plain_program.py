"""The rival: objects.json as a Pulumi program is usually written, with typed classes and default settings."""

import json
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s

objects = json.loads(Path("objects.json").read_text())
needs: list[pulumi.Resource] = []
for manifest in objects:
    kind = manifest.pop("kind")
    group = k8s.apps.v1 if manifest.pop("apiVersion") == "apps/v1" else k8s.core.v1
    if "binaryData" in manifest:
        manifest["binary_data"] = manifest.pop("binaryData")
    options = pulumi.ResourceOptions(depends_on=list(needs))
    resource = getattr(group, kind)(manifest["metadata"]["name"], opts=options, **manifest)
    if kind == "Namespace":
        needs.append(resource)
