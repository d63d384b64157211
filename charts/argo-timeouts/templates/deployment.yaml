apiVersion: apps/v1
kind: Deployment
{{ include "argo-timeouts.metadata" (list . "argo-timeouts") }}
spec:
  replicas: {{ int .Values.replicas }}
  # Time for a ready pod to reach the Service's endpoints, before it counts as available.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "argo-timeouts.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "argo-timeouts.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: argo-timeouts
      enableServiceLinks: false
      # The user is the image's, so that a platform which assigns its own can do so.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ include "argo-timeouts.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --namespace={{ .Release.Namespace }}
            - --argo-namespace={{ .Values.argo.namespace }}
            - --argo-configmap={{ .Values.argo.configMap }}
            - --argo-requeue-time={{ .Values.argo.requeueTime }}
            - --cluster-templates={{ .Values.argo.clusterTemplates }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            - --webhook-service=argo-timeouts
            - --webhook-name={{ include "argo-timeouts.clusterName" . }}
            - --config=/etc/argo-timeouts/config.yaml
            - --dry-run={{ .Values.dryRun }}
            - --qps={{ int .Values.qps }}
            - --burst={{ int .Values.burst }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          # The check "called" needs the Service to route to a pod, which needs that pod to be ready.
          readinessProbe:
            httpGet: {path: "/readyz?exclude=called", port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          # A pod that is going away serves on until it has left the Service's endpoints.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          # The kubelet updates a mounted folder, but not a subPath.
          volumeMounts:
            - {name: config, mountPath: /etc/argo-timeouts, readOnly: true}
      volumes:
        - name: config
          configMap: {name: argo-timeouts-config}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "argo-timeouts.selector" . | nindent 14 }}
        {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
