{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "remediator.metadata" . | fromYaml) (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "remediator.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      # Keeps the Flink resource's `namespace` label, which alerts are routed by.
      honorLabels: true
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
