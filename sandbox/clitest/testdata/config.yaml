apiVersion: argo-timeouts/v1alpha1
kind: Config
rules:
  - namespaces: [status-live]
    limits: {pending-timeout: 1h}
degradedAfter: 5s
