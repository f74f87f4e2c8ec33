# A made-up cluster: three nodes that run a few other pods.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-1
      labels: {kubernetes.io/hostname: worker-1}
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-1, namespace: default}
    spec:
      nodeName: worker-1
      containers: [{name: web, resources: {requests: {cpu: 1200m, memory: 6Gi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-2
      labels: {kubernetes.io/hostname: worker-2}
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-2, namespace: default}
    spec:
      nodeName: worker-2
      containers: [{name: web, resources: {requests: {cpu: 2500m, memory: 4Gi}}}]
    status: {phase: Running}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-3
      labels: {kubernetes.io/hostname: worker-3}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-3, namespace: default}
    spec:
      nodeName: worker-3
      containers: [{name: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
    status: {phase: Running}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: standard
      annotations: {storageclass.kubernetes.io/is-default-class: "true"}
    provisioner: rancher.io/local-path
    volumeBindingMode: WaitForFirstConsumer
