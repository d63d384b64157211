{{/* The name of what is cluster-scoped. A namespace holds one release, so it tells releases apart. */}}
{{- define "argo-timeouts.clusterName" -}}
argo-timeouts-{{ .Release.Namespace }}
{{- end }}

{{- define "argo-timeouts.job" -}}
{{ .Values.monitoring.job | default (include "argo-timeouts.clusterName" .) }}
{{- end }}

{{- define "argo-timeouts.selector" -}}
app.kubernetes.io/name: argo-timeouts
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "argo-timeouts.labels" -}}
{{ include "argo-timeouts.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes the root, a name, and further labels if any. */}}
{{- define "argo-timeouts.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- merge (include "argo-timeouts.labels" $root | fromYaml) (slice . 2 | first | default dict) | toYaml | nindent 4 }}
{{- end }}

{{- define "argo-timeouts.image" -}}
{{- with .Values.image -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}
