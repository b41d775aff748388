{{- if .Values.redis.enabled }}
{{- $labels := include "chronos.labels" (list . "redis") }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "chronos.name" . }}-redis
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "chronos.name" . }}-redis
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "chronos.pod" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server]
          args:
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: {{ .Values.existingSecret | quote }}, key: REDIS_PASSWORD }
          {{- include "chronos.confinement" . | nindent 10 }}
          ports:
            - { name: redis, containerPort: 6379 }
          livenessProbe:
            tcpSocket: { port: redis }
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli ping | grep -q PONG"]
          resources: {{ toJson .Values.redis.resources }}
          volumeMounts:
            - { name: data, mountPath: /data }
  {{- include "chronos.claim" .Values.redis | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "chronos.name" . }}-redis
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: redis, port: 6379, targetPort: redis }
{{- end }}
