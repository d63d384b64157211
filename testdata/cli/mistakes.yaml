# Every finding is marked with its id and part of its text.
kind: Workflow
metadata:
  name: values
  annotations:
    argo-timeouts/timeout: 1h # want no-effect in the workflow's metadata
    argo-timeouts/workflow-timeout: 2h # want never-fires ends the workflow at 1h
    argo-timeouts/queue-timeout: "{{workflow.parameters.budget}}" # want bad-value filled in
spec:
  entrypoint: main
  activeDeadlineSeconds: 3600
  timeout: 1h # want misspelt argo-timeouts/workflow-timeout
  arguments:
    parameters: [{name: budget, value: soon}]
  podMetadata:
    annotations:
      argo-timeouts/pending-timeout: 1m # want no-effect in podMetadata
  templates:
    - name: main
      activeDeadlineSeconds: 60 # want no-effect Argo refuses it here
      pendingTimeout: 1m # want no-effect Move it to the templates inside
      dag:
        tasks:
          - name: a
            template: late
            timeout: 1m # want misspelt a step or a task has no field
          - name: b # want unresolved-reference WorkflowTemplate elsewhere
            templateRef: {name: elsewhere, template: b}
          - {name: c, template: long}
    - name: late
      timeout: "{{workflow.parameters.budget}}" # want bad-value "soon" is not a duration
      container: {}
    - name: long
      timeout: 90m # want never-fires a limit around the step ends it within 1h
      container: {}
    - name: unused
      timeout: 0 # want bad-value "none"
      pendingTimeout: 5s # want bad-value Keep one of them
      runTimeout: 1m # want misspelt argo-timeouts/run-timeout
      annotations:
        argo-timeouts/timeout: 1m # want no-effect outside metadata
      metadata:
        labels:
          argo-timeouts/run-timeout: 1m # want no-effect in labels
        annotations:
          argo-timeouts/pending-timeout: 6s
          argo-timeouts/total-timout: 1m # want unknown-limit argo-timeouts/total-timeout,
          argo-timeouts/stuck.imagepul: 1m # want unknown-limit argo-timeouts/stuck.image-pull,
          argo-timeouts/unschedulable: 1m # want unknown-limit argo-timeouts/stuck.unschedulable,
          argo-timeouts/stuck.mount: expected # want bad-value is only for
          argo-timeouts/queue-timeout: 1m # want no-effect the Workflow's metadata.annotations
          argo-timeout/run-timeout: 1m # want misspelt Write argo-timeouts/run-timeout
          haproxy.org/timeout: 1m
      container: {}
---
kind: WorkflowTemplate
metadata:
  name: steps
spec:
  templates:
    - name: order
      metadata:
        annotations:
          argo-timeouts/timeout: 5m
          argo-timeouts/pending-timeout: 10m # want never-fires timeout 5m comes sooner
          argo-timeouts/run-timeout: 5m # want never-fires timeout 5m comes sooner
          argo-timeouts/total-timeout: 6m # want never-fires timeout 5m comes sooner
          argo-timeouts/stuck.mount: 1m
          argo-timeouts/stuck.lock: 1m # want no-effect takes no lock
          argo-timeouts/min-ready: 1m # want no-effect is not a daemon
      container: {}
    - name: deadline
      activeDeadlineSeconds: 60
      metadata:
        annotations:
          argo-timeouts/pending-timeout: 1m
          argo-timeouts/run-timeout: 2m # want never-fires stops the pod at 1m
          argo-timeouts/timeout: 3m # want never-fires add up to 2m
          argo-timeouts/stuck.image-pull: 2m # want never-fires pending-timeout 1m comes sooner
      container: {}
    - name: retried
      metadata:
        annotations:
          argo-timeouts/timeout: 5m
          argo-timeouts/total-timeout: 12m
      retryStrategy: # want retries-cut-short only 2 of 4 attempts
        limit: 3
        retryPolicy: OnError # want retry-misses-expiry OnError
        backoff:
          duration: 1m
          maxDuration: 4m # want retries-cut-short only 1 of 4 attempts
      container: {}
    - name: retried-well
      metadata:
        annotations:
          argo-timeouts/timeout: 5m
          argo-timeouts/total-timeout: 12m
      retryStrategy: {limit: 2, retryPolicy: Always}
      container: {}
    - name: by-expression
      pendingTimeout: 1m # want takeover-change never applies
      retryStrategy:
        limit: 1
        expression: lastRetry.status == "Error" # want retry-misses-expiry startsWith "PendingTimeout"
      container: {}
    - name: forever # want unbounded-pending counts only once the pod is on a node
      activeDeadlineSeconds: 60
      container: {}
    - name: locked
      pendingTimeout: 1m # want wait-not-expected stuck.lock: expected # want wait-not-expected stuck.gated: expected
      synchronization: {mutexes: [{name: m}]}
      metadata:
        labels: {kueue.x-k8s.io/queue-name: gpus}
      container: {}
    - name: locked-well
      pendingTimeout: 1m
      synchronization: {mutexes: [{name: m}]}
      metadata:
        annotations: {argo-timeouts/stuck.lock: expected}
      container: {}
    - name: daemon
      daemon: true
      pendingTimeout: 1m
      metadata:
        annotations:
          argo-timeouts/min-ready: 5s # want short-min-ready every 10s
      container: {readinessProbe: {}}
    - name: overridden
      timeout: 40s # want takeover-stops-sooner stopped at 8s
      activeDeadlineSeconds: 8
      container: {}
    - name: brief
      timeout: 1s # want takeover-change never starts the pod
      container: {}
    - name: bounded-by-its-caller
      container: {}
---
kind: CronWorkflow
metadata:
  name: overrun
  annotations:
    argo-timeouts/workflow-timeout: 1m # want no-effect spec.workflowMetadata.annotations
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Replace # want cron-overrun 5m apart and take 10m
  workflowSpec:
    entrypoint: main
    templates:
      - name: main
        timeout: 10m
        steps: [[{name: a, templateRef: {name: steps, template: bounded-by-its-caller}}]]
---
kind: CronWorkflow
spec:
  schedules: ["@hourly"]
  concurrencyPolicy: Forbid # want cron-unbounded step main waits until it is resumed
  workflowSpec: {entrypoint: main, templates: [{name: main, suspend: {}}]}
---
kind: CronWorkflow
spec:
  schedules: ["* * * * *"]
  concurrencyPolicy: Forbid # want cron-tight not with its allowance
  workflowSpec: {entrypoint: main, templates: [{name: main, timeout: 50s, container: {}}]}
---
kind: CronWorkflow
spec:
  schedules:
    - every day # want bad-schedule "every day"
---
kind: Workflow
spec:
  workflowTemplateRef: {name: missing} # want unresolved-reference WorkflowTemplate missing
---
kind: Workflow
spec:
  templates: none # want unreadable needs a list
