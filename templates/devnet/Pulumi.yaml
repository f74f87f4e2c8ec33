name: "${PROJECT}"
description: "${DESCRIPTION}"
runtime:
  name: python
  options:
    toolchain: uv
template:
  description: A small Ethereum devnet of geth and Lighthouse
  quickstart: |
    enclave-sdk is not on PyPI. Add it from its checkout, wheel or git URL, and then deploy:
      uv add PATH_OR_URL
      uv run pulumi up
