{{- $labels := include "chronos.labels" (list . "web") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "chronos.name" . }}-web
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.web.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "chronos.pod" . | nindent 6 }}
      containers:
        - name: web
          args: [web]
          {{- include "chronos.container" . | nindent 10 }}
          ports:
            - { name: http, containerPort: 3000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
          resources: {{ toJson .Values.web.resources }}
      volumes:
        - { name: data, emptyDir: {} }
        {{- include "chronos.volumes" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "chronos.name" . }}-web
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
