{{- /* A ValidatingAdmissionPolicy from files/policies.yaml, and the binding that enforces it. */}}
{{- define "remediator.policy" }}
{{- $user := printf "system:serviceaccount:%s:flink-remediator" .root.Release.Namespace }}
{{- $specs := .root.Files.Get "files/policies.yaml" | replace "DAEMON_USER" $user | replace "WATCHED_NAMESPACES" (toJson .root.Values.config.namespaces) | fromYaml }}
{{- $name := printf "flink-remediator.%s.%s" .root.Release.Namespace .purpose }}
{{- $metadata := dict "name" $name "labels" (include "remediator.labels" .root | fromYaml) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- get $specs .purpose | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
