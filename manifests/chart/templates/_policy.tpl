{{- /* A ValidatingAdmissionPolicy with `spec`, and the binding that enforces it. */}}
{{- define "remediator.policy" }}
{{- $name := printf "flink-remediator.%s.%s" .root.Release.Namespace .purpose }}
{{- $metadata := dict "name" $name "labels" (include "remediator.labels" .root | fromYaml) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- toYaml .spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
