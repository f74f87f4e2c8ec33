# Two cloud nodes of 8 CPUs and 32Gi, less what the system keeps, with the usual system pods.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: default-1
      labels:
        kubernetes.io/hostname: default-1
        kubernetes.io/os: linux
        node.kubernetes.io/instance-type: g-8vcpu-32gb
        doks.digitalocean.com/node-pool: default
    status:
      capacity: {cpu: "8", memory: 32Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 7880m, memory: 28Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: default-2
      labels:
        kubernetes.io/hostname: default-2
        kubernetes.io/os: linux
        node.kubernetes.io/instance-type: g-8vcpu-32gb
        doks.digitalocean.com/node-pool: default
    status:
      capacity: {cpu: "8", memory: 32Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 7880m, memory: 28Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-1
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: default-1
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: kube-proxy-1
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy}]
    spec:
      nodeName: default-1
      containers: [{name: kube-proxy, resources: {requests: {cpu: 100m, memory: 125Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: coredns-1
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: coredns}]
    spec:
      nodeName: default-1
      containers: [{name: coredns, resources: {requests: {cpu: 100m, memory: 150Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-2
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: default-2
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: kube-proxy-2
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy}]
    spec:
      nodeName: default-2
      containers: [{name: kube-proxy, resources: {requests: {cpu: 100m, memory: 125Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: coredns-2
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: coredns}]
    spec:
      nodeName: default-2
      containers: [{name: coredns, resources: {requests: {cpu: 100m, memory: 150Mi}}}]
    status: {phase: Running}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: do-block-storage
      annotations: {storageclass.kubernetes.io/is-default-class: "true"}
    provisioner: dobs.csi.digitalocean.com
    volumeBindingMode: Immediate
    allowVolumeExpansion: true
