# A small CPU node, and a tainted node with two GPUs. One storage class makes shared file systems.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: cpu-1
      labels:
        kubernetes.io/hostname: cpu-1
        kubernetes.io/os: linux
    status:
      capacity: {cpu: "4", memory: 16Gi, ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 3920m, memory: 13Gi, ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels:
        kubernetes.io/hostname: gpu-1
        kubernetes.io/os: linux
    spec:
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status:
      capacity: {cpu: "24", memory: 340Gi, nvidia.com/gpu: "2", ephemeral-storage: 160Gi, pods: "110"}
      allocatable: {cpu: 23870m, memory: 322Gi, nvidia.com/gpu: "2", ephemeral-storage: 144Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-1
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: cpu-1
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: cilium-2
      namespace: kube-system
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cilium}]
    spec:
      nodeName: gpu-1
      containers: [{name: cilium, resources: {requests: {cpu: 300m, memory: 300Mi}}}]
    status: {phase: Running}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: standard-rwo
      annotations: {storageclass.kubernetes.io/is-default-class: "true"}
    provisioner: pd.csi.storage.gke.io
    volumeBindingMode: WaitForFirstConsumer
    allowVolumeExpansion: true
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: standard-rwx
    provisioner: filestore.csi.storage.gke.io
    volumeBindingMode: WaitForFirstConsumer
    allowVolumeExpansion: true
