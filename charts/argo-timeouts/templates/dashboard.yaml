{{- with .Values.monitoring.dashboard }}
{{- if .enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "argo-timeouts.metadata" (list $ "argo-timeouts-dashboard" .labels) }}
data:
  argo-timeouts.json: |
    {{- $.Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
