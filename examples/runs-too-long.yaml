# timeout counts from the start of the attempt to its end, waiting included. The step gets SIGTERM
# after eight seconds, and its pod is kept for its logs.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: runs-too-long-
spec:
  entrypoint: export
  templates:
    - name: export
      timeout: 8s
      container:
        image: busybox
        command: [sleep, "600"]
