# Each attempt has a budget of its own. A message starts with the reason, so this step is tried
# again only when it could not start, and not when its own code fails.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: retries-
spec:
  entrypoint: render
  templates:
    - name: render
      pendingTimeout: 4s
      retryStrategy:
        limit: 1
        expression: lastRetry.message startsWith "PendingTimeout"
      nodeSelector:
        pool: spot # There is no such node.
      container:
        image: busybox
        command: [sleep, "60"]
