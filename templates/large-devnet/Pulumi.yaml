name: "${PROJECT}"
description: "${DESCRIPTION}"
runtime:
  name: python
  options:
    toolchain: uv
template:
  description: Fifty pairs on a cluster whose autoscaler adds the nodes
  quickstart: |
    enclave-sdk is not on PyPI. Add it from its checkout, wheel or git URL, and then deploy:
      uv add PATH_OR_URL
      uv run pulumi up
