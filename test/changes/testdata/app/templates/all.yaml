{{- $name := .Release.Name }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $password := $stored.password | default (randAlphaNum 20 | b64enc) }}
{{- $certificate := $stored.certificate | default (printf "-----BEGIN CERTIFICATE-----\n%s\n-----END CERTIFICATE-----\n" (randAlphaNum 64) | b64enc) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}}
data:
  password: {{ $password }}
  certificate: {{ $certificate }}
  {{- with .Values.licence }}
  licence: {{ b64enc . }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data:
  level: info
  database: postgres://app:{{ b64dec $password }}@db.{{ .Release.Namespace }}.svc/app
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata:
      labels: {app: {{ $name }}}
      annotations: {checksum/secret: {{ sha256sum $password }}}
    spec:
      containers:
      - {name: app, image: "app:{{ .Values.tag }}"}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec:
  type: NodePort
  selector: {app: {{ $name }}}
  ports: [{port: 80}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "migrate:1"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ .Release.Namespace }}-{{ $name }}}
webhooks:
- name: app.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    caBundle: {{ $certificate }}
    service: {namespace: {{ .Release.Namespace }}, name: {{ $name }}}
{{- if .Values.metrics }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}-metrics}
{{- end }}
