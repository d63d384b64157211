# A cron whose worst case is 1h14m30s: 10m to extract, three attempts of 5m with
# 30s and 1m of backoff for each of two rounds of shards, 30m to load, and 1m30s to notify.
apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata:
  name: nightly
spec:
  schedules: ["0 1,3 * * *"]
  timezone: Europe/Paris
  concurrencyPolicy: Forbid
  workflowSpec:
    entrypoint: main
    onExit: notify
    arguments:
      parameters:
        - {name: load-budget, value: 30m}
    templateDefaults:
      metadata:
        annotations:
          argo-timeouts/pending-timeout: 1m
    templates:
      - name: main
        parallelism: 4
        dag:
          tasks:
            - {name: extract, template: extract}
            - name: transform
              depends: extract
              template: shard
              withSequence: {count: 8}
            - name: load
              depends: transform
              templateRef: {name: warehouse, template: load}
              arguments:
                parameters:
                  - {name: max-time, value: "{{workflow.parameters.load-budget}}"}

      - name: extract
        timeout: 10m # The source is slow at the end of a month.
        container: {image: busybox, command: [extract]}

      - name: shard
        metadata:
          annotations:
            argo-timeouts/timeout: "300"
        retryStrategy:
          limit: 2
          backoff: {duration: 30s, factor: 2}
        container: {image: busybox, command: [transform]}

      - name: notify
        activeDeadlineSeconds: 30
        container: {image: busybox, command: [notify]}
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: warehouse
spec:
  templates:
    - name: load
      inputs:
        parameters:
          - {name: max-time, default: 1h}
      timeout: "{{inputs.parameters.max-time}}"
      container: {image: busybox, command: [load]}
