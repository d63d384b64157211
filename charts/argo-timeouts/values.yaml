# docs/operations.md explains these values, and values.schema.json checks them.

image:
  # The name that `make image` gives. Push that image to your registry, and name it here.
  repository: argo-timeouts
  # The default is the chart's appVersion.
  tag: ""
  # Pins the image, as sha256:HEX.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The Argo that this release serves.
argo:
  namespace: argo
  configMap: workflow-controller-configmap
  # Argo's DEFAULT_REQUEUE_TIME. 0s never wakes Argo ahead of a limit.
  requeueTime: 10s
  # Set this to false if Argo may not read ClusterWorkflowTemplates, as in its namespace install.
  clusterTemplates: true

# The namespaces whose workflows are served. Empty means all of them.
namespaces: []

# Report what would expire, without the right to change a workflow or a pod.
dryRun: false

# The config file: defaults, rules and degradedAfter. A change needs no restart.
config: {}
#  defaults: {pending-timeout: 30m, stuck.image-pull: 3m, stuck.lock: expected}
#  rules:
#    - namespaces: [ml]
#      mode: warn
#      limits: {pending-timeout: 4h}

log:
  format: text
  level: info

# The most requests a second, and in a burst, for stopping steps.
qps: 500
burst: 1000

replicas: 2
podDisruptionBudget:
  enabled: true
resources:
  requests:
    cpu: 100m
    memory: 128Mi
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# The default prefers a different node for each replica.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}

monitoring:
  # The job label by which the alerts select this release. The default is argo-timeouts-NAMESPACE.
  job: ""
  # This and the alerts need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
