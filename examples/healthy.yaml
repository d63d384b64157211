# A step that keeps within its limits is left alone. pendingTimeout stops counting once the step
# runs, so running for longer than that is fine.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: healthy-
spec:
  entrypoint: report
  templates:
    - name: report
      pendingTimeout: 10s
      timeout: 1m
      container:
        image: busybox
        command: [sleep, "15"]
