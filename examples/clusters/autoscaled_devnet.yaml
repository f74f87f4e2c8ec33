# Two nodes of 4 CPUs and 8Gi, in a pool that Cluster Autoscaler may grow to six.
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
        doks.digitalocean.com/node-pool: default
        doks.digitalocean.com/node-pool-id: 0c1f7a52-3b1e-4d0a-9c55-6e2f8a41d7b3
    status:
      capacity: {cpu: "4", memory: 8Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 3890m, memory: 7Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: default-2
      labels:
        kubernetes.io/hostname: default-2
        kubernetes.io/os: linux
        doks.digitalocean.com/node-pool: default
        doks.digitalocean.com/node-pool-id: 0c1f7a52-3b1e-4d0a-9c55-6e2f8a41d7b3
    status:
      capacity: {cpu: "4", memory: 8Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 3890m, memory: 7Gi, ephemeral-storage: 144Gi, pods: "110"}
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
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-status, namespace: kube-system}
    data:
      status: |
        autoscalerStatus: Running
        nodeGroups:
        - name: 0c1f7a52-3b1e-4d0a-9c55-6e2f8a41d7b3
          health: {status: Healthy, cloudProviderTarget: 2, minSize: 2, maxSize: 6}
          scaleUp: {status: NoActivity}
