# The image cannot be pulled, which Kubernetes would retry for ever. The limit is written as an
# annotation here: it means the same as pendingTimeout, and every Argo version accepts it.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: bad-image-
spec:
  entrypoint: train
  templates:
    - name: train
      metadata:
        annotations:
          argo-timeouts/pending-timeout: 8s
      container:
        image: 127.0.0.1:1/trainer:v9 # Nothing listens on this port.
        command: [train]
