{{- define "chronos.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* Takes a list: the root context, and the component's name. */}}
{{- define "chronos.labels" -}}
app.kubernetes.io/name: chronos
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "chronos.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "chronos.confinement" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "chronos.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "chronos.confinement" . }}
envFrom:
  - secretRef: { name: {{ .Values.existingSecret | quote }} }
env:
  - { name: CHRONOS_DATA_DIR, value: /data }
  {{- if .Values.redis.enabled }}
  - name: REDIS_PASSWORD
    valueFrom:
      secretKeyRef: { name: {{ .Values.existingSecret | quote }}, key: REDIS_PASSWORD }
  - name: REDIS_URL
    value: "redis://:$(REDIS_PASSWORD)@{{ include "chronos.name" . }}-redis:6379"
  {{- else }}
  - name: REDIS_URL
    valueFrom:
      secretKeyRef: { name: {{ .Values.existingSecret | quote }}, key: REDIS_URL }
  {{- end }}
  {{- if and .Values.ingress.enabled (not .Values.env.CHRONOS_PUBLIC_URL) }}
  - { name: CHRONOS_PUBLIC_URL, value: "https://{{ .Values.ingress.host }}" }
  {{- end }}
  {{- range $name, $value := .Values.env }}
  - { name: {{ $name | quote }}, value: {{ $value | quote }} }
  {{- end }}
volumeMounts:
  - { name: data, mountPath: /data }
  - { name: tmp, mountPath: /tmp }
  {{- if .Values.redis.caSecret }}
  - { name: redis-ca, mountPath: /etc/chronos/redis, readOnly: true }
  {{- end }}
{{- end }}

{{- define "chronos.volumes" -}}
- { name: tmp, emptyDir: {} }
{{- with .Values.redis.caSecret }}
- { name: redis-ca, secret: { secretName: {{ . | quote }} } }
{{- end }}
{{- end }}

{{/* Takes values with a size and a storageClass. */}}
{{- define "chronos.claim" -}}
volumeClaimTemplates:
  - metadata: { name: data }
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: { storage: {{ .size }} }
      {{- with .storageClass }}
      storageClassName: {{ . | quote }}
      {{- end }}
{{- end }}
