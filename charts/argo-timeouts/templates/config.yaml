apiVersion: v1
kind: ConfigMap
{{ include "argo-timeouts.metadata" (list . "argo-timeouts-config") }}
data:
  config.yaml: |
    {{- merge (dict "apiVersion" "argo-timeouts/v1alpha1" "kind" "Config") .Values.config | toYaml | nindent 4 }}
