image:
  # Build the Dockerfile and push it to a registry of your own. No image is published.
  repository: chronos
  tag: "" # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret whose keys become environment variables. It needs APP_ID, PRIVATE_KEY and
# WEBHOOK_SECRET; REDIS_PASSWORD (letters and digits) for the chart's Redis, or else REDIS_URL;
# and, if wanted, OPENAI_API_KEY or ANTHROPIC_API_KEY, and CHRONOS_ADMIN_TOKEN.
existingSecret: chronos

# Any other setting, such as CHRONOS_MODEL or GITHUB_API_URL.
env: {}

web:
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 256Mi }

worker:
  replicas: 1
  resources:
    requests: { cpu: 250m, memory: 384Mi }
    limits: { memory: 2Gi }
  # Each worker's git mirrors and code index. Losing them costs only a fetch.
  cache:
    persistent: true
    size: 10Gi
    storageClass: ""

redis:
  # False to use the REDIS_URL in the Secret.
  enabled: true
  image: redis:7.2-bookworm
  size: 2Gi
  storageClass: ""
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 1Gi }
  # For a rediss:// URL with a private authority: a Secret with the key ca.crt. Then end the URL
  # with ?ssl_ca_certs=/etc/chronos/redis/ca.crt
  caSecret: ""

ingress:
  # Without one, Chronos polls GitHub.
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tlsSecret: ""
  # Add "/" to publish the pages too, and with them /metrics.
  paths: [/webhook]

podAnnotations: {}
nodeSelector: {}
tolerations: []
