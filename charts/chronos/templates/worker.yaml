{{- $labels := include "chronos.labels" (list . "worker") }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "chronos.name" . }}-worker
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  serviceName: {{ include "chronos.name" . }}-worker
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "chronos.pod" . | nindent 6 }}
      containers:
        - name: worker
          args: [worker]
          {{- include "chronos.container" . | nindent 10 }}
          # A worker has no port. Its event loop touches this file every few seconds.
          livenessProbe:
            exec:
              command: [sh, -c, "find /tmp/chronos-worker-alive -mmin -2 | grep -q ."]
            initialDelaySeconds: 60
            periodSeconds: 30
          resources: {{ toJson .Values.worker.resources }}
      volumes:
        {{- include "chronos.volumes" . | nindent 8 }}
        {{- if not .Values.worker.cache.persistent }}
        - { name: data, emptyDir: { sizeLimit: {{ .Values.worker.cache.size }} } }
        {{- end }}
  {{- if .Values.worker.cache.persistent }}
  {{- include "chronos.claim" .Values.worker.cache | nindent 2 }}
  {{- end }}
