{{- $permissions := .Files.Get "files/rule-permissions.yaml" | fromYaml }}
{{- $config := include "remediator.config" . | fromYaml }}
{{- $configured := $config.rules | default dict }}
{{- range $id, $_ := $configured }}
  {{- if not (hasKey $permissions $id) }}
    {{- fail (printf "config.rules.%s is not a rule. The rules are: %s" $id (keys $permissions | sortAlpha | join ", ")) }}
  {{- end }}
{{- end }}

{{- $hasClusterWideWrite := false }}
{{- range $id, $rules := $permissions }}
  {{- $settings := get $configured $id | default dict }}
  {{- $writes := and $rules (has ($settings.mode | default $config.mode) (list "approve" "enforce")) }}
  {{- $namespaces := $config.namespaces }}
  {{- $enforceOn := $settings.enforceOn | default $config.enforceOn | default dict }}
  {{- if hasKey $enforceOn "namespaces" }}
    {{- $namespaces = list }}
    {{- range $enforceOn.namespaces }}
      {{- if or (empty $config.namespaces) (has . $config.namespaces) }}{{ $namespaces = append $namespaces . }}{{ end }}
    {{- end }}
    {{- /* Here an empty list means nowhere, which a grant would take for everywhere. */}}
    {{- $writes = and $writes $namespaces }}
  {{- end }}
  {{- if $writes }}
    {{- include "remediator.grant" (dict "root" $ "purpose" $id "namespaces" $namespaces "rules" $rules) }}
    {{- if and $.Values.terminatingNamespaces $config.namespaces (hasSuffix "-stuck-terminating" $id) }}
      {{- include "remediator.grant" (dict "root" $ "purpose" $id "rules" $rules) }}
      {{- $hasClusterWideWrite = true }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* RBAC cannot confine a ClusterRole to some namespaces, so admission does. */}}
{{- if $hasClusterWideWrite }}
  {{- include "remediator.policy" (dict "root" $ "purpose" "watched-namespaces") }}
{{- end }}
{{- if .Values.guardPodTemplates }}
  {{- include "remediator.policy" (dict "root" $ "purpose" "pod-templates") }}
{{- end }}
