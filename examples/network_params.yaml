# An ethereum-package args file: `enclave up examples/network_params.yaml`.
# yaml-language-server: $schema=../enclave_sdk/ethereum/args/schema.json
participants:
  - el_type: geth
    cl_type: lighthouse
    supernode: true
    count: 2
  - el_type: reth
    cl_type: teku
    cl_min_mem: 3000

participants_matrix:
  el:
    - el_type: nethermind
  cl:
    - cl_type: lodestar
    - cl_type: prysm

network_params:
  network_id: 424242
  num_validator_keys_per_node: 64
  prefunded_accounts:
    0x000000000000000000000000000000000000dEaD:
      balance: 100ETH

additional_services:
  - dora
  - spamoor

persistent: true
