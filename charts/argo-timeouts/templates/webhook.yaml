{{- /*
What the webhooks share. Takes the root and the namespaces to select, if not all.
The controller adds caBundle and service.path, so the chart renders the same every time.
*/ -}}
{{- define "argo-timeouts.webhook" -}}
clientConfig:
  service: {name: argo-timeouts, namespace: {{ (first .).Release.Namespace | quote }}, port: 443}
{{- with last . }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
{{- else }}
namespaceSelector: {}
{{- end }}
failurePolicy: Ignore
sideEffects: None
matchPolicy: Equivalent
reinvocationPolicy: Never
admissionReviewVersions: [v1]
{{- end -}}

apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "argo-timeouts.clusterName" . }}
  labels:
    {{- include "argo-timeouts.labels" . | nindent 4 }}
webhooks:
  - name: workflows.webhook.argo-timeouts
    rules:
      - {operations: [CREATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [workflows], scope: Namespaced}
    objectSelector: {}
    timeoutSeconds: 5
    {{- include "argo-timeouts.webhook" (list . .Values.namespaces) | nindent 4 }}
  - name: output-pods.webhook.argo-timeouts
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: status.argo-timeouts/save-outputs, operator: Exists}
    timeoutSeconds: 2
    {{- include "argo-timeouts.webhook" (list . .Values.namespaces) | nindent 4 }}
  - name: expired-pods.webhook.argo-timeouts
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: status.argo-timeouts/keep-expiry, operator: Exists}
    matchConditions:
      - name: stopped-before
        expression: has(oldObject.metadata.labels) && 'status.argo-timeouts/keep-expiry' in oldObject.metadata.labels
      - name: still-matters
        expression: object.status.phase != oldObject.status.phase || object.metadata.labels['workflows.argoproj.io/completed'] != 'true'
    timeoutSeconds: 2
    {{- include "argo-timeouts.webhook" (list . .Values.namespaces) | nindent 4 }}
  - name: daemon-pods.webhook.argo-timeouts
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: status.argo-timeouts/hold-ready, operator: Exists}
        - {key: workflows.argoproj.io/completed, operator: In, values: ["false"]}
    matchConditions:
      - name: held-back
        expression: has(object.metadata.annotations) && !('status.argo-timeouts/released' in object.metadata.annotations)
    timeoutSeconds: 2
    {{- include "argo-timeouts.webhook" (list . .Values.namespaces) | nindent 4 }}
  - name: probe.webhook.argo-timeouts
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: status.argo-timeouts/probe, operator: Exists}
    timeoutSeconds: 2
    {{- include "argo-timeouts.webhook" (list . (list .Release.Namespace)) | nindent 4 }}
