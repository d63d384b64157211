# Source: chart/templates/workflow.yaml
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: anchors-
  annotations:
    argo-timeouts/workflow-timeout: "600" # Ten minutes.
spec:
  entrypoint: first

  templates:
  - &base
    name: first
    # The comment above.
    # The comment beside.
    activeDeadlineSeconds: 31
    metadata: &shared
      labels: {team: vision}
      annotations:
        argo-timeouts/timeout: 30s
        status.argo-timeouts/backstop: "31"
    container: &box
      image: busybox
      args:
      - >
        folded 🚀
          text

  # This one takes everything but its name from the first.
  - metadata:
      labels: {team: vision}
      annotations:
        argo-timeouts/pending-timeout: "5"
        argo-timeouts/timeout: 30s
        status.argo-timeouts/backstop: "31"
    container:
      image: busybox
      args:
        - "folded \U0001F680\n  text\n"
    activeDeadlineSeconds: 31
    name: second
  - name: third
    metadata:
      labels: {team: vision}
    container: *box
  - activeDeadlineSeconds: 2147483647
    metadata:
      annotations:
        argo-timeouts/timeout: '{{inputs.parameters.budget}}'
        status.argo-timeouts/backstop: "2147483647"
    name: fourth
    container: *box
  - {name: fifth, suspend: {}, metadata: {annotations: {argo-timeouts/timeout: 1m}}}
---
kind:    ConfigMap
data:   {timeout:   30s}
