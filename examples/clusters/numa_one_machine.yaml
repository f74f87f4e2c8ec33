# One dual-socket machine, sized like the one in kubernetes/kubernetes#120733, with its topology.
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
  - apiVersion: topology.node.k8s.io/v1alpha2
    kind: NodeResourceTopology
    metadata: {name: metal-1}
    attributes:
      - {name: topologyManagerPolicy, value: best-effort}
      - {name: topologyManagerScope, value: container}
    zones:
      - name: node-0
        type: Node
        resources:
          - {name: cpu, capacity: "48", allocatable: "46", available: "46"}
          - {name: memory, capacity: "99434803200", allocatable: "88592527360", available: "88592527360"}
      - name: node-1
        type: Node
        resources:
          - {name: cpu, capacity: "48", allocatable: "48", available: "48"}
          - {name: memory, capacity: "101409165312", allocatable: "101409165312", available: "101409165312"}
