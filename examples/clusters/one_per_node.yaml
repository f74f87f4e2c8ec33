# Four equal compute nodes, each with room for all four pairs.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: compute-1
      labels:
        kubernetes.io/hostname: compute-1
        kubernetes.io/os: linux
    status:
      capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 15890m, memory: 58Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: compute-2
      labels:
        kubernetes.io/hostname: compute-2
        kubernetes.io/os: linux
    status:
      capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 15890m, memory: 58Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: compute-3
      labels:
        kubernetes.io/hostname: compute-3
        kubernetes.io/os: linux
    status:
      capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 15890m, memory: 58Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: compute-4
      labels:
        kubernetes.io/hostname: compute-4
        kubernetes.io/os: linux
    status:
      capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 15890m, memory: 58Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-1
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: compute-1
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-2
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: compute-2
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-3
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: compute-3
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-4
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: compute-4
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
