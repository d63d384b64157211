# No node has the GPU that this step asks for. It fails after five seconds, with the scheduler's
# reason in its message.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: no-node-fits-
spec:
  entrypoint: train
  templates:
    - name: train
      pendingTimeout: 5s
      container:
        image: busybox
        command: [sleep, "60"]
        resources:
          limits:
            nvidia.com/gpu: 1
