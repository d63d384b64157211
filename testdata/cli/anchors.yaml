# Source: chart/templates/workflow.yaml
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: anchors-
  annotations:
    argo-timeouts/workflow-timeout: 600 # Ten minutes.
spec:
  entrypoint: first

  templates:
  - &base
    name: first
    # The comment above.
    timeout: 30s  # The comment beside.
    metadata: &shared
      labels: {team: vision}
    container: &box
      image: busybox
      args:
      - >
        folded 🚀
          text

  # This one takes everything but its name from the first.
  - <<: *base
    name: second
    pendingTimeout: 5
  - name: third
    metadata: *shared
    container: *box
  - timeout: "{{inputs.parameters.budget}}"
    name: fourth
    container: *box
  - {name: fifth, timeout: 1m, suspend: {}}
---
kind:    ConfigMap
data:   {timeout:   30s}
