# Two dual-socket machines, sized like the one in kubernetes/kubernetes#120733.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: metal-1
      labels: {kubernetes.io/hostname: metal-1}
    status:
      capacity: {cpu: "96", memory: 196136688Ki, pods: "110"}
      allocatable: {cpu: "94", memory: 185548528Ki, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: metal-2
      labels: {kubernetes.io/hostname: metal-2}
    status:
      capacity: {cpu: "96", memory: 196136688Ki, pods: "110"}
      allocatable: {cpu: "94", memory: 185548528Ki, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
