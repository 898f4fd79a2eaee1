{{- $permissions := include "remediator.permissions" . | fromYaml }}
{{- $scopes := dict "approver" (list (include "remediator.stateNamespace" .)) "approver-read" .Values.config.namespaces }}
{{- range $purpose, $namespaces := $scopes }}
{{- include "remediator.grant" (dict "root" $ "purpose" $purpose "namespaces" $namespaces "rules" (get $permissions $purpose) "subjects" $.Values.approvers) }}
{{- end }}
