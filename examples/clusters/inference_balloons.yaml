# A made-up cluster: one machine that runs the NRI balloons plugin, under a policy with two mistakes.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: xeon-1
      labels: {kubernetes.io/hostname: xeon-1}
    status:
      capacity: {cpu: "64", memory: 256Gi, pods: "110"}
      allocatable: {cpu: "63", memory: 250Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: config.nri/v1alpha1
    kind: BalloonsPolicy
    metadata: {name: default, namespace: kube-system}
    spec:
      reservedResources: {cpu: "1"}
      balloonTypes:
        - name: serving
          preferNewBalloons: true
          showContainersInNrt: true
          matchExpressions:
            - {key: labels/app.kubernetes.io/name, operator: In, values: [vllm, ollama]}
            - {key: name, operator: In, values: [server]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: summary-0, namespace: docs}
    spec:
      nodeName: xeon-1
      containers: [{name: server, resources: {requests: {cpu: "8", memory: 32Gi}}}]
    status: {phase: Running}
  - apiVersion: topology.node.k8s.io/v1alpha2
    kind: NodeResourceTopology
    metadata: {name: xeon-1}
    zones:
      - {name: "reserved[0]", type: balloon, attributes: [{name: cpuset, value: "0"}]}
      - {name: "default[0]", type: balloon, attributes: [{name: cpuset, value: "32"}]}
      - name: serving[0]
        type: balloon
        attributes: [{name: cpuset, value: "4-7,36-39"}, {name: shared cpuset, value: ""}]
      - name: docs/summary-0/server
        type: allocation for container
        parent: serving[0]
        attributes: [{name: cpuset, value: "4-7,36-39"}]
