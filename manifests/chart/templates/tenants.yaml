{{- if include "remediator.hasClusterResources" . }}
{{- $permissions := include "remediator.permissions" . | fromYaml }}
{{- $approve := get $permissions "tenant-approve" }}
{{- $tenant := concat $permissions.view $permissions.tenant $approve }}
{{- if .Values.readLogs }}{{ $tenant = concat $tenant $permissions.logs }}{{ end }}
{{- include "remediator.grant" (dict "root" . "purpose" "view" "rules" $permissions.view "subjects" list "aggregateTo" (list "view")) }}
{{- if .Values.config.tenantApproval }}
  {{- include "remediator.grant" (dict "root" . "purpose" "tenant-approve" "rules" $approve "subjects" list "aggregateTo" (list "edit")) }}
  {{- include "remediator.policy" (dict "root" . "purpose" "tenant-approval") }}
{{- end }}
{{- include "remediator.grant" (dict "root" . "purpose" "tenant" "rules" $tenant "subjects" list) }}
{{- end }}
