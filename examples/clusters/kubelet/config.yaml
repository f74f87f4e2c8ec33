apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
topologyManagerPolicy: best-effort
cpuManagerPolicy: static
memoryManagerPolicy: Static
reservedSystemCPUs: 0,48
reservedMemory:
  - numaNode: 0
    limits: {memory: 10340Mi}
