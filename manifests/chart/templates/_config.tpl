{{- /* The daemon's config file. */}}
{{- define "remediator.config" -}}
{{- $config := deepCopy .Values.config }}
{{- range $settings := $config.rules }}
  {{- /* Helm reads an unquoted off as false. */}}
  {{- if kindIs "bool" $settings.mode }}{{ $_ := set $settings "mode" "off" }}{{ end }}
{{- end }}
{{- if not .Values.readLogs }}{{ $_ := set $config "readLogs" false }}{{ end }}
{{- if not $config.runbookUrl }}
  {{- $_ := set $config "runbookUrl" (printf "http://flink-remediator.%s.svc:8080/runbooks/{rule}.md" .Release.Namespace) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- /* Not empty if the release may hold cluster-scoped objects. */}}
{{- define "remediator.hasClusterResources" -}}
{{- $allowed := or (empty .Values.config.namespaces) .Values.readNodes .Values.terminatingNamespaces .Values.guardPodTemplates }}
{{- if kindIs "bool" .Values.clusterResources }}{{ $allowed = .Values.clusterResources }}{{ end }}
{{- if $allowed }}true
{{- else if empty .Values.config.namespaces }}{{ fail "clusterResources: false needs config.namespaces" }}
{{- else if .Values.guardPodTemplates }}{{ fail "guardPodTemplates needs an admission policy, which clusterResources: false forbids" }}
{{- else if .Values.terminatingNamespaces }}{{ fail "terminatingNamespaces needs ClusterRoles, which clusterResources: false forbids" }}
{{- end }}
{{- end }}

{{- define "remediator.stateNamespace" -}}
{{ .Values.config.stateNamespace | default .Release.Namespace }}
{{- end }}
