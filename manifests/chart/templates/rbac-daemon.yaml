{{- $permissions := include "remediator.permissions" . | fromYaml }}
{{- $watched := .Values.config.namespaces }}
{{- $read := $permissions.read }}
{{- if empty $watched }}{{ $read = concat $read $permissions.namespaces }}{{ end }}
{{- if and .Values.readLogs (ne (toString .Values.config.readLogs) "false") }}{{ $read = concat $read $permissions.logs }}{{ end }}
{{- $state := list (include "remediator.stateNamespace" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "remediator.metadata" . | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "remediator.grant" (dict "root" . "purpose" "read" "namespaces" $watched "rules" $read) }}
{{- include "remediator.grant" (dict "root" . "purpose" "incidents" "namespaces" $watched "rules" $permissions.incidents) }}
{{- include "remediator.grant" (dict "root" . "purpose" "state" "namespaces" $state "rules" $permissions.state) }}
{{- if .Values.config.tenantApproval }}
  {{- include "remediator.grant" (dict "root" . "purpose" "tenant-approvals" "namespaces" $watched "rules" (get $permissions "tenant-approvals")) }}
{{- end }}
{{- if and $watched .Values.operatorNamespace }}
  {{- include "remediator.grant" (dict "root" . "purpose" "operator" "namespaces" (list .Values.operatorNamespace) "rules" $permissions.operator) }}
{{- end }}

{{- if include "remediator.hasClusterResources" . }}
  {{- if .Values.readNodes }}
    {{- include "remediator.grant" (dict "root" . "purpose" "nodes" "rules" $permissions.nodes) }}
  {{- end }}
  {{- if $watched }}
    {{- /* Without this, a namespace that is Terminating or gone looks like a missing right. */}}
    {{- $rules := list (dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (uniq $watched) "verbs" (list "get")) }}
    {{- if .Values.terminatingNamespaces }}{{ $rules = concat $rules $permissions.terminating }}{{ end }}
    {{- include "remediator.grant" (dict "root" . "purpose" "terminating" "rules" $rules) }}
  {{- end }}
{{- end }}
