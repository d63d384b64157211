{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "argo-timeouts.metadata" (list $ "argo-timeouts" .labels) }}
spec:
  selector:
    matchLabels:
      {{- include "argo-timeouts.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      # The label namespace is the workflow's, and must not be replaced by the controller's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "argo-timeouts.job" $ | quote }}}
{{- end }}
{{- end }}
