# To Argo, a step that ran out of time is an ordinary failed step: continueOn lets the next one
# start, and the exit handler runs.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: carry-on-
spec:
  entrypoint: main
  onExit: notify
  volumes:
    - name: credentials
      secret:
        secretName: cache-credentials # There is no such secret.
  templates:
    - name: main
      steps:
        - - name: warm-cache
            template: warm-cache
            continueOn:
              failed: true
        - - name: build
            template: build

    - name: warm-cache
      pendingTimeout: 5s
      container:
        image: busybox
        command: [sleep, "5"]
        volumeMounts:
          - name: credentials
            mountPath: /credentials

    - name: build
      container:
        image: busybox
        command: [sleep, "2"]

    - name: notify
      container:
        image: busybox
        command: [echo, finished]
