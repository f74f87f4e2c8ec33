name: enclave-sdk
description: Eight geth/lighthouse pairs, spread over the cluster that KUBECONFIG selects.
runtime:
  name: python
  options:
    toolchain: uv
main: examples/devnet.py
