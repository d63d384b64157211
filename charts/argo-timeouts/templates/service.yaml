apiVersion: v1
kind: Service
{{ include "argo-timeouts.metadata" (list . "argo-timeouts") }}
spec:
  selector:
    {{- include "argo-timeouts.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
    - {name: health, port: 8081, targetPort: health}
