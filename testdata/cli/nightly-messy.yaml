%YAML 1.1
---
# The objects of nightly.yaml, written in every other way.
---
---
apiVersion: v1
kind: ConfigMap
data:
  alert: "{{ .Labels.instance }} is down"
---
apiVersion: v1
items:
- apiVersion: argoproj.io/v1alpha1
  kind: CronWorkflow
  metadata: {annotations: null, creationTimestamp: null, labels: {version: 2}, name: nightly}
  spec:
    concurrencyPolicy: Forbid
    schedule: 0 1,3 * * *
    suspend: no
    timezone: "Europe/Paris"
    workflowSpec:
      arguments:
        parameters: [{name: load-budget, value: 1800}]
      entrypoint: main
      fieldOfALaterArgo: {a: [1, 2]}
      hooks:
        exit: {template: notify}
      templateDefaults: {pendingTimeout: 60}
      templates:
      - &pod
        container: &box
          command: [extract]
          image: busybox
        metadata: null
        name: extract
        timeout: 600
      - <<: *pod
        metadata:
          annotations:
            argo-timeouts/timeout: 300
        name: shard
        retryStrategy:
          backoff: {cap: null, duration: 30, factor: "2"}
          limit: "2"
        timeout: ~
      - container: *box
        name: notify
        podSpecPatch: |
          activeDeadlineSeconds: 30
          containers:
            - name: main
              image: {{workflow.outputs.parameters.image}}
      - dag:
          tasks:
          - name: extract
            template: extract
          - dependencies: [extract]
            name: transform
            template: shard
            withItems: [1, 2, 3, 4, five, {six: 6}, 7.5, true]
          - arguments:
              parameters:
              - name: max-time
                value: '{{ workflow.parameters.load-budget }}'
            depends: (transform.AnySucceeded || transform.Skipped) && !extract.Failed
            name: load
            templateRef: {clusterScope: false, name: warehouse, template: load}
        name: main
        parallelism: "4"
  status: {active: null}
kind: List
...
---
{
	"apiVersion": "argoproj.io\/v1alpha1",
	"kind": "WorkflowTemplate",
	"metadata": {"name": "warehouse", "annotations": {"note": "\ud83d\ude80"}},
	"spec": {"templates": [{
		"name": "load",
		"inputs": {"parameters": [{"name": "max-time", "value": "1h"}]},
		"timeout": "{{= inputs.parameters['max-time'] }}",
		"container": {"image": "busybox", "command": ["load"]}
	}]}
}
